//! The lines of spgbench's own code. Reading them takes time and memory, so the processes that
//! sample leave it to one.

use std::fs::File;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::binary::{Binary, BinaryCache};
use super::debug_files::{FileSystem, Located};
use super::own::OwnFrame;
use crate::profile::lines::{Frame, Origin};

pub struct OwnLines {
    program: Option<Rc<Binary>>,
    known: FxHashMap<u64, Option<Origin>>,
}

impl OwnLines {
    pub fn read() -> OwnLines {
        let read = || {
            let program = Located {
                file: File::open("/proc/self/exe").ok()?,
                path: std::env::current_exe().ok()?,
            };
            BinaryCache::default().read(program, &FileSystem { root: "/".into() })
        };
        OwnLines {
            program: read(),
            known: FxHashMap::default(),
        }
    }

    pub fn locate(&mut self, frame: OwnFrame) -> Frame {
        let origin = |address: u64| {
            let look_up = || self.program.as_ref()?.origin_at(address);
            self.known.entry(address).or_insert_with(look_up).clone()
        };
        Frame {
            origin: frame.linked_address.and_then(origin),
            name: frame.name,
        }
    }
}
