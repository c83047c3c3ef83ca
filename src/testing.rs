//! What the tests, the benchmarks and the fuzzers use, by the folder that it is from. All else is
//! private, so that the compiler finds dead code.

pub mod bench {
    pub use crate::bench::Forecaster;
}

pub mod config {
    pub use crate::config::ForecastConfig;
    pub use crate::config::WorkloadInputs;
    pub use crate::config::shape::{KeyType, ShapeWorkload, TableShape};
}

pub mod engine {
    pub use crate::engine::BuildError;
    pub use crate::engine::btree::{Entry, build_concurrently};
    pub use crate::engine::counter::Counter;
    pub use crate::engine::datum::{Datum, Header};
    pub use crate::engine::heap::{HeapScan, Snapshot, heap_getnext};
    pub use crate::engine::opclass::{
        BOX_OPS, INET_OPS, OpClass, Operator, QUAD_POINT_OPS, RANGE_OPS, Search, TEXT_OPS,
    };
    pub use crate::engine::page::{PAGE_SIZE, Page, checksum, digest, masked};
    pub use crate::engine::rows::Rows;
    pub use crate::engine::spgist::check::check;
    pub use crate::engine::spgist::page::{Tree, is_fixed};
    pub use crate::engine::spgist::search::{scan, search};
    pub use crate::engine::spgist::{Builder, Definition, Draws, empty_index, seeded_draws};
    pub use crate::engine::tid::Tid;
    pub use crate::engine::toggle::{Toggle, Toggles};
    pub use crate::engine::tuple::{Inner, Leaf, State, chain, state};
    pub use crate::engine::value::ValueType;
    pub use crate::engine::value::inet::{Family, Inet};

    pub mod bulk {
        pub use crate::engine::bulk::for_class;
    }

    pub mod counter {
        pub use crate::engine::counter::take;
    }

    pub mod heap {
        pub use crate::engine::heap::load;
    }

    pub mod opclass {
        pub use crate::engine::opclass::{
            ALL, BOX_OPS, INET_OPS, KD_POINT_OPS, OpClass, QUAD_POINT_OPS, RANGE_OPS, TEXT_OPS,
        };
    }
}

pub mod error {
    pub use crate::error::{Error, MachineFault, Result};
}

pub mod measure {
    pub use crate::measure::forecast::{SampleBench, project_needs};
    pub use crate::measure::{DEFAULT_LOOKS, RunContext, SilentUi, replay};
    pub use crate::spec::Goal;
}

pub mod os {
    pub use crate::os::process::Process;
    pub use crate::os::stop::Stop;
}

pub mod postgres {
    pub use crate::postgres::cluster::{Cluster, Installation};
    pub use crate::postgres::compile::cache::{Cache, CacheKind};
    pub use crate::postgres::compile::{
        CompileOptions, Compiled, Layout, Repository, Revision, Symbols, code_digest, compile_into,
        hashed,
    };
    pub use crate::postgres::connect::{Address, OnStop, Session};
    pub use crate::postgres::indexes::IndexInfo;
    pub use crate::postgres::row_file::RowFile;

    pub mod index_file {
        pub use crate::postgres::index_file::read;
    }

    pub mod indexes {
        pub use crate::postgres::indexes::{named, total_pages};
    }

    pub mod page_digest {
        pub use crate::postgres::page_digest::{of_files, through_pageinspect};
    }
}

pub mod profile {
    pub use crate::profile::compare::{aligned, changes};
    pub use crate::profile::names::match_key;
    pub use crate::profile::sample::remote::{BuildProcesses, Sampler};
    pub use crate::profile::sample::{BinaryCache, SERVER_HZ};
    pub use crate::profile::{Profile, Recording, Stacks};

    pub mod read {
        pub use crate::profile::read::{folded_stacks, profiles};
    }
}

pub mod record {
    pub use crate::record::folder::Output;
    pub use crate::record::{Interval, LoadedRun, Run};
}

pub mod report {
    pub use crate::report::{write_reports, write_samples};

    pub mod flamegraph {
        pub use crate::report::flamegraph::single;
    }
}

pub mod stats {
    pub use crate::stats::{Pair, compare, median};
}

pub mod text {
    pub use crate::text::{Charset, Lines, Text};
}

pub mod workload {
    pub use crate::workload::data::{Selection, load};
    pub use crate::workload::script::Script;
    pub use crate::workload::sql::Statement;
    pub use crate::workload::{Experiment, Order, Overrides, Recipe};

    pub mod builtin {
        pub use crate::workload::builtin::{DEFAULT, all, named};
    }

    pub mod data {
        pub use crate::workload::data::load;
    }

    pub mod sql {
        pub use crate::workload::sql::{literal, split};
    }
}
