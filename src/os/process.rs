//! Other processes: starting them so that they cannot outlive us, and what they have used.
#![allow(unsafe_code)]

use std::ffi::OsString;
use std::fs::read_to_string;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus};
use std::time::Duration;

use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
use nix::sys::signal::Signal;
use nix::unistd::{Pid, SysconfVar, sysconf};

use super::machine::{bytes_field, field};
use super::stop::Stop;
use crate::error::{Context, Result};

/// `program`, under `wrapper` if that is not empty.
pub fn wrapped(wrapper: &[OsString], program: PathBuf) -> Command {
    let words = [wrapper, &[program.into()]].concat();
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]);
    command
}

/// Keeps Ctrl-C from the child, since we end it in good order, and sends it `signal` if the thread
/// that started it dies first.
pub fn tether(command: &mut Command, signal: Signal) -> &mut Command {
    // SAFETY: prctl is async-signal-safe.
    unsafe {
        command
            .process_group(0)
            .pre_exec(move || Ok(nix::sys::prctl::set_pdeathsig(signal)?))
    }
}

/// Waits for a child, and kills it if the run is stopped.
pub fn wait(child: &mut Child, stop: Stop) -> Result<ExitStatus> {
    let mut pause = Duration::from_micros(200);
    loop {
        if let Some(status) = child
            .try_wait()
            .or_fail("cannot wait for a child process")?
        {
            return Ok(status);
        }
        if let Err(stopped) = stop.check() {
            // It leads its own group, so this ends its helpers too. Gone already is as good.
            let _ = nix::sys::signal::killpg(Process::from(&*child).pid(), Signal::SIGKILL);
            let _ = child.wait();
            return Err(stopped);
        }
        std::thread::sleep(pause);
        pause = (pause * 5 / 4).min(Duration::from_millis(10));
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Process(pub i32);

impl From<&Child> for Process {
    fn from(child: &Child) -> Process {
        Process(child.id() as i32)
    }
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Scheduling {
    pub running: f64,
    /// Ready to run while something else had the core.
    pub queued: f64,
}

impl Process {
    pub fn own() -> Process {
        Process(std::process::id() as i32)
    }

    fn pid(self) -> Pid {
        Pid::from_raw(self.0)
    }

    pub fn file(self, name: &str) -> Option<String> {
        read_to_string(format!("/proc/{}/{name}", self.0)).ok()
    }

    pub fn parent(self) -> Option<Process> {
        field(&self.file("status")?, "PPid")?
            .parse()
            .ok()
            .map(Process)
    }

    pub fn scheduling(self) -> Option<Scheduling> {
        let running = Duration::from(
            nix::time::clock_getcpuclockid(self.pid())
                .ok()?
                .now()
                .ok()?,
        )
        .as_secs_f64();
        let queued = self
            .file("schedstat")
            .and_then(|stat| stat.split(' ').nth(1)?.parse::<f64>().ok());
        Some(Scheduling {
            running,
            queued: queued.unwrap_or(0.0) / 1e9,
        })
    }

    /// CPU seconds of its children that have ended.
    pub fn children_cpu(self) -> Option<f64> {
        let stat = self.file("stat")?;
        let ticks: u64 = stat
            .rsplit_once(") ")?
            .1
            .split(' ')
            .skip(13)
            .take(2)
            .filter_map(|ticks| ticks.parse::<u64>().ok())
            .sum();
        Some(ticks as f64 / sysconf(SysconfVar::CLK_TCK).ok()?? as f64)
    }

    /// Its private memory at its highest. Shared buffers and mapped files are left out.
    pub fn peak_private_memory(self) -> Option<u64> {
        let status = self.file("status")?;
        let bytes = |key| bytes_field(&status, key);
        Some(
            bytes("VmHWM")?
                .saturating_sub(bytes("RssShmem")? + bytes("RssFile")?)
                .max(bytes("RssAnon")?),
        )
    }

    pub fn pin(self, core: usize) -> nix::Result<()> {
        let mut cores = CpuSet::new();
        cores.set(core)?;
        sched_setaffinity(self.pid(), &cores)
    }

    pub fn allowed_cores(self) -> Vec<usize> {
        let allowed = sched_getaffinity(self.pid()).unwrap_or_default();
        (0..CpuSet::count())
            .filter(|core| allowed.is_set(*core) == Ok(true))
            .collect()
    }

    /// A process that has ended needs no signal, so failure is ignored.
    pub fn signal(self, signal: Signal) {
        let _ = nix::sys::signal::kill(self.pid(), signal);
    }
}
