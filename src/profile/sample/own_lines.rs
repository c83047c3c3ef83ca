//! The lines of spgbench's own code. Reading them takes time and memory, so the processes that
//! sample leave it to one.

use std::fs::File;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::binary::{Binary, BinaryCache};
use super::debug_files::{FileSystem, Located};
use super::own::OwnFrame;
use crate::profile::lines::Frame;

pub struct OwnLines {
    program: Option<Rc<Binary>>,
    known: FxHashMap<u64, Frame>,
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
        let (Some(program), Some(address)) = (&self.program, frame.linked_address) else {
            return Frame::named(&frame.name);
        };
        let known = self.known.entry(address);
        let located = known.or_insert_with(|| program.frame_at(frame.name, address));
        located.clone()
    }
}
