//! Makes a server for the samples of each build of a migration. The builds of one table share what
//! is read of it.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::guard::{self, RunningServer};
use super::importer::TableImporter;
use super::readiness::SharedImport;
use super::samples::SampleServer;
use crate::bench::migration::{LeftOutBuild, Migration, PlannedBuild};
use crate::config::{ForecastConfig, RunConfig, ServerSource};
use crate::error::{Result, bad_input};
use crate::measure::{Remarks, RunContext};
use crate::os::stop::Stop;
use crate::postgres::cluster::Installation;
use crate::postgres::connect::Address;
use crate::postgres::import::read_only;
use crate::record::forecast::Estimate;
use crate::units;

pub struct Forecaster {
    pub builds: Vec<PlannedBuild>,
    pub left_out: Vec<LeftOutBuild>,
    /// One for each build.
    configs: Vec<RunConfig>,
    importers: BTreeMap<String, SharedImport>,
    running: Vec<RunningServer>,
    remarks: Remarks,
}

/// The binaries on this machine that are most like the server's.
fn local_server(like: &Address, stop: Stop) -> Result<String> {
    let version = read_only(like, &[], stop)?.version;
    match Installation::nearest_to(version) {
        Some(installation) => Ok(installation.bindir.display().to_string()),
        None => Err(bad_input!(
            "the samples need a server to be built on, and this machine has none where \
             distributions put it; give --server BINDIR, or --server URL"
        )),
    }
}

impl Forecaster {
    /// It writes nothing anywhere, and has the user agree to all that follows.
    pub fn new(
        config: &ForecastConfig,
        server: Option<&str>,
        context: &RunContext,
    ) -> Result<Forecaster> {
        let server = match server {
            Some(server) => server.to_string(),
            None => local_server(&config.from, context.stop)?,
        };
        context.ui.doing("finding the builds");
        let Migration {
            builds,
            left_out,
            tables,
            remarks,
        } = Migration::plan(config, context.stop)?;
        let (mut configs, mut running) = (Vec::new(), Vec::new());
        for build in &builds {
            let table = &tables[&build.table];
            let own = config.on_server(&server, table, &build.on_sample, &build.settings)?;
            build.refuse_reaching_outside()?;
            running = guard::admit(&own, &own.workload.load(own.overrides)?, context)?;
            configs.push(own);
        }
        let mut importers = BTreeMap::new();
        for table in tables.into_keys() {
            let own = builds.iter().zip(&configs).filter(|it| it.0.table == table);
            let own = Vec::from_iter(own.map(|(_, config)| config));
            let importer = TableImporter::new(own[0], &describe_work(&own), context)?;
            importers.insert(table, Rc::new(importer.expect("a forecast has --from")));
        }
        Ok(Forecaster {
            builds,
            left_out,
            configs,
            importers,
            running,
            remarks,
        })
    }

    /// The positions of the builds on each table.
    pub fn by_table(&self) -> Vec<Vec<usize>> {
        let on = |table: &String| {
            Vec::from_iter((0..self.builds.len()).filter(|at| self.builds[*at].table == *table))
        };
        self.importers.keys().map(on).collect()
    }

    /// A build's share of the pages that all of them read.
    pub fn share_of_work(&self, at: usize) -> f64 {
        let pages = |build: &PlannedBuild| {
            let definition = &self.importers[&build.table].table_definition;
            definition.extent.pages.max(1) as f64
        };
        pages(&self.builds[at]) / self.builds.iter().map(pages).sum::<f64>()
    }

    pub fn sample_server(&self, at: usize, context: &RunContext) -> Result<SampleServer> {
        let build = &self.builds[at];
        let importer = self.importers[&build.table].clone();
        SampleServer::new(&self.configs[at], importer, build, context)
    }

    /// Frees the samples of this build's table. Returns the WAL that the first real build on that table
    /// will write for its hint bits.
    pub fn finish_table(&self, at: usize) -> Estimate {
        self.importers[&self.builds[at].table].finish()
    }

    /// The address of the running server that builds the samples, if one does.
    pub fn running_server(&self) -> Option<String> {
        match &self.configs.first()?.servers()[0].source {
            ServerSource::Running(address) => Some(format!("{address:?}")),
            _ => None,
        }
    }

    /// With what has become of a running server. Call it once no `SampleServer` is left.
    pub fn remarks(&self) -> Remarks {
        let mut remarks = self.remarks.clone();
        for server in &self.running {
            server.review(&mut remarks);
        }
        remarks
    }
}

/// For the builds of one table.
fn describe_work(configs: &[&RunConfig]) -> String {
    let samples = "on ever larger samples for as long as the budget lasts";
    if configs.len() == 1 {
        return format!("builds the index {samples}");
    }
    let first = &configs[0].servers()[0].settings;
    let settings = configs
        .iter()
        .flat_map(|it| it.servers()[0].settings.clone());
    let mut others = Vec::from_iter(settings.filter(|it| !first.contains(it)));
    others.dedup();
    let mut text = format!(
        "builds its indexes {samples}, with a new copy for each of {}",
        units::plural(configs.len(), "build")
    );
    if !others.is_empty() {
        text += &format!(
            " and some of them with {}",
            crate::postgres::settings::listed(&others)
        );
    }
    text
}
