//! Other processes: starting them so that they cannot outlive us, and what they have used.
#![allow(unsafe_code)]

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::time::Duration;

use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
use nix::sys::signal::Signal;
use nix::sys::wait::{Id, WaitPidFlag, WaitStatus, waitid};
use nix::unistd::Pid;
use procfs::process::{MMPermissions, MMapPath, MemoryMap, Status};

use super::stop::Stop;
use crate::error::{Context, Error, MachineFault, Result};

/// The unit of the sizes in a process's status.
const KILOBYTE: u64 = 1024;

/// `program`, under `wrapper` if that is not empty.
pub fn wrapped(wrapper: &[OsString], program: PathBuf) -> Command {
    let words = [wrapper, &[program.into()]].concat();
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]);
    command
}

/// Keeps Ctrl-C from the child, since we end it in good order, and sends it `signal` if the thread
/// that started it dies first.
pub fn end_with_parent(command: &mut Command, signal: Signal) -> &mut Command {
    let parent = Pid::this();
    let tie = move || {
        nix::sys::prctl::set_pdeathsig(signal)?;
        // A parent that has died since the fork sends no signal.
        if Pid::parent() != parent {
            return Err(nix::errno::Errno::ESRCH.into());
        }
        Ok(())
    };
    // SAFETY: prctl and getppid are async-signal-safe.
    unsafe { command.process_group(0).pre_exec(tie) }
}

/// The error of a child that ended with `status`. It is the machine's if a signal from outside
/// ended the child.
pub fn ended_badly(status: ExitStatus, message: String) -> Error {
    match status.signal().and_then(MachineFault::of_signal) {
        Some(fault) => fault.error(message),
        None => Error::Failure(message),
    }
}

/// Waits for a child, and kills it if the run is stopped.
pub fn wait(child: &mut Child, stop: Stop) -> Result<ExitStatus> {
    wait_or_end(child, stop, Signal::SIGKILL)
}

/// As `wait`, for a child that is sure to end on `signal`.
pub fn wait_or_end(child: &mut Child, stop: Stop, signal: Signal) -> Result<ExitStatus> {
    let mut pause = Duration::from_micros(200);
    loop {
        if let Some(status) = child
            .try_wait()
            .or_fail("cannot wait for a child process")?
        {
            return Ok(status);
        }
        if let Err(stopped) = stop.check() {
            // It leads its own group, so this ends its helpers too.
            Process::from(&*child).signal_group(signal);
            let _ = child.wait();
            return Err(stopped);
        }
        std::thread::sleep(pause);
        pause = (pause * 5 / 4).min(Duration::from_millis(10));
    }
}

/// What is asked of a process that has ended, or that we may not look at, is `None` or empty.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Process(pub i32);

impl From<&Child> for Process {
    fn from(child: &Child) -> Process {
        Process(child.id() as i32)
    }
}

/// In seconds.
#[derive(Debug, Clone, Copy, Default)]
pub struct Scheduling {
    pub running: f64,
    /// Ready to run while something else had the core.
    pub queued: f64,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SharedSegment {
    inode: u64,
    pub bytes: u64,
}

impl Process {
    pub fn own() -> Process {
        Process(std::process::id() as i32)
    }

    fn pid(self) -> Pid {
        Pid::from_raw(self.0)
    }

    fn entry(self) -> Option<procfs::process::Process> {
        procfs::process::Process::new(self.0).ok()
    }

    fn status(self) -> Option<Status> {
        self.entry()?.status().ok()
    }

    fn all_where(holds: impl Fn(&procfs::process::Process) -> bool) -> Vec<Process> {
        let Ok(entries) = procfs::process::all_processes() else {
            return Vec::new();
        };
        let found = entries.flatten().filter(holds);
        found.map(|entry| Process(entry.pid)).collect()
    }

    pub fn working_in(folder: &Path) -> Vec<Process> {
        Process::all_where(|entry| entry.cwd().is_ok_and(|own| own == folder))
    }

    pub fn parent(self) -> Option<Process> {
        Some(Process(self.entry()?.stat().ok()?.ppid))
    }

    pub fn children(self) -> Vec<Process> {
        Process::all_where(|entry| entry.stat().is_ok_and(|stat| stat.ppid == self.0))
    }

    /// The signal that has ended a child of ours. The child can still be waited for afterwards.
    pub fn fatal_signal(self) -> Option<Signal> {
        let flags = WaitPidFlag::WEXITED | WaitPidFlag::WNOHANG | WaitPidFlag::WNOWAIT;
        match waitid(Id::Pid(self.pid()), flags) {
            Ok(WaitStatus::Signaled(_, signal, _)) => Some(signal),
            _ => None,
        }
    }

    /// The seconds since it started.
    pub fn age(self) -> Option<f64> {
        let started =
            self.entry()?.stat().ok()?.starttime as f64 / procfs::ticks_per_second() as f64;
        Some(<procfs::Uptime as procfs::Current>::current().ok()?.uptime - started)
    }

    /// The file name of its program, cut to 15 bytes.
    pub fn name(self) -> Option<String> {
        Some(self.entry()?.stat().ok()?.comm)
    }

    /// Its command line, which a backend rewrites to say what it is doing.
    pub fn title(self) -> Option<String> {
        let words = self.entry()?.cmdline().ok()?;
        Some(words.join(" ").trim_end().into())
    }

    /// The files whose code it has mapped, with its program first.
    pub fn executable_files(self) -> Vec<PathBuf> {
        let Some(entry) = self.entry() else {
            return Vec::new();
        };
        let mut files = Vec::from_iter(entry.exe());
        for mapping in entry.maps().into_iter().flatten() {
            if let MMapPath::Path(file) = mapping.pathname
                && mapping.perms.contains(MMPermissions::EXECUTE)
                && !files.contains(&file)
            {
                files.push(file);
            }
        }
        files
    }

    pub fn scheduling(self) -> Option<Scheduling> {
        let clock = nix::time::clock_getcpuclockid(self.pid()).ok()?;
        let running = Duration::from(clock.now().ok()?);
        // Not every kernel keeps these figures.
        let figures = self.entry().and_then(|entry| entry.schedstat().ok());
        let queued = Duration::from_nanos(figures.map_or(0, |figures| figures.run_delay));
        Some(Scheduling {
            running: running.as_secs_f64(),
            queued: queued.as_secs_f64(),
        })
    }

    /// CPU seconds of its children that have ended.
    pub fn children_cpu(self) -> Option<f64> {
        let stat = self.entry()?.stat().ok()?;
        Some((stat.cutime + stat.cstime) as f64 / procfs::ticks_per_second() as f64)
    }

    /// In bytes.
    pub fn resident_memory(self) -> Option<u64> {
        Some(self.status()?.vmrss? * KILOBYTE)
    }

    /// Its resident memory at its highest, in bytes.
    pub fn peak_memory(self) -> Option<u64> {
        Some(self.status()?.vmhwm? * KILOBYTE)
    }

    /// Its private memory at its highest, in bytes. Shared buffers and mapped files are left out.
    pub fn peak_private_memory(self) -> Option<u64> {
        let status = self.status()?;
        let shared = status.rssshmem? + status.rssfile?;
        let peak = status.vmhwm?.saturating_sub(shared).max(status.rssanon?);
        Some(peak * KILOBYTE)
    }

    /// In bytes, now.
    pub fn private_memory(self) -> Option<u64> {
        Some(self.status()?.rssanon? * KILOBYTE)
    }

    /// The shared memory that it has mapped, of every `dynamic_shared_memory_type`.
    pub fn shared_segments(self) -> Option<BTreeSet<SharedSegment>> {
        let maps = self.entry()?.maps().ok()?.into_iter();
        let shared = maps.filter(|mapping| mapping.perms.contains(MMPermissions::SHARED));
        let segment = |mapping: MemoryMap| SharedSegment {
            inode: mapping.inode,
            bytes: mapping.address.1 - mapping.address.0,
        };
        Some(shared.map(segment).collect())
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

    /// The same, for the whole group that it leads.
    pub fn signal_group(self, signal: Signal) {
        let _ = nix::sys::signal::killpg(self.pid(), signal);
    }
}
