//! The compiler, and the scripts that stand in for it so that any build system gets our flags and
//! leaves a record of its links.

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use super::files::{self, name_of};
use super::tools::{self, quoted};
use crate::error::Result;

/// Line tables are all that a profile needs, and they keep links quick and entries small.
const FLAGS: [&str; 2] = ["-g1", "-ffunction-sections"];
/// For a compiler that would take C23, as GCC does from 15 on. There `bool` is a keyword and `()`
/// means no arguments, which breaks older commits of PostgreSQL and their headers.
const STANDARD: &str = "-std=gnu17";
const C17: u32 = 201_710;
const USUAL_COMPILERS: [&str; 6] = ["cc", "gcc", "clang", "c++", "g++", "clang++"];
const LAUNCHERS: [&str; 3] = ["ccache", "sccache", "distcc"];

pub struct Toolchain {
    /// A value for `CC` that leads to the stand-in.
    pub cc: String,
    pub version: String,
    pub lld: Option<PathBuf>,
    name: String,
    program: PathBuf,
    /// They come first, so a build's own flags overrule them.
    flags: Vec<String>,
}

impl Toolchain {
    /// `cc` is a command such as `gcc` or `ccache /opt/bin/clang -m64`, and `locate` finds its
    /// program.
    pub fn new(cc: &str, locate: impl Fn(&str) -> Result<PathBuf>) -> Result<Toolchain> {
        let is_launcher = |word: &&str| LAUNCHERS.contains(&name_of(word.as_ref()));
        let mut words = cc.split_whitespace().skip_while(is_launcher);
        let first = words.next().unwrap_or("cc");
        let program = locate(first)?;
        let name = name_of(first.as_ref());
        let banner = tools::ask(&program, &["--version"]).unwrap_or_default();
        // It comes before the build's own flags, which may so choose another.
        let standard = Some(STANDARD).filter(|_| defaults_to_c23(&program));
        Ok(Toolchain {
            cc: [name]
                .into_iter()
                .chain(standard)
                .chain(words)
                .collect::<Vec<_>>()
                .join(" "),
            version: banner.lines().next().unwrap_or(name).into(),
            lld: tools::lld(),
            name: name.into(),
            program,
            flags: FLAGS.map(String::from).into(),
        })
    }

    pub fn optimising(mut self) -> Toolchain {
        self.flags.insert(0, "-O2".into());
        self
    }

    /// All about it that can change the code.
    pub fn identity(&self) -> String {
        format!("{:?}", (&self.version, &self.flags, self.lld.is_some()))
    }

    /// What `-march=native` means here, for a cache that is carried to another machine.
    pub fn native_features(&self) -> String {
        let question = ["-march=native", "-dM", "-E", "-x", "c", "/dev/null"];
        tools::ask(&self.program, &question).unwrap_or_default()
    }

    /// Fills the workspace's `tools` folder, which belongs first on PATH.
    pub fn write_stand_ins(&self, workspace: &Path, extra_flags: &[&str]) -> io::Result<()> {
        let folder = workspace.join("tools");
        files::make_empty(&folder)?;
        files::make_folder(&folder.join("linker"))?;
        // Conda's servers are configured for a glibc so old that it still had this header.
        files::make_folder(&folder.join("include"))?;
        fs::write(folder.join("include/xlocale.h"), "#include <locale.h>\n")?;
        if let Some(lld) = &self.lld {
            symlink(lld, folder.join("linker/ld.lld"))?;
        }
        let mut compilers: BTreeMap<&str, PathBuf> = USUAL_COMPILERS
            .into_iter()
            .filter_map(|name| Some((name, tools::find(name)?)))
            .collect();
        compilers.insert(&self.name, self.program.clone());
        for (name, program) in compilers {
            let script = self.script(&program, workspace, extra_flags);
            files::write_runnable(&folder.join(name), script.as_bytes())?;
        }
        Ok(())
    }

    fn script(&self, program: &Path, workspace: &Path, extra_flags: &[&str]) -> String {
        // With the workspace's path left out, equal source gives equal code in any cache.
        let place = workspace.display();
        let path_maps = [
            format!("-ffile-prefix-map={place}/source=."),
            format!("-ffile-prefix-map={place}/build=."),
            format!("-ffile-prefix-map={place}/server="),
            "-ffile-prefix-map=../source/=".into(),
        ];
        let flags = self.flags.iter().chain(&path_maps).map(quoted);
        let flags: Vec<String> = flags.chain(extra_flags.iter().map(quoted)).collect();
        // A compiler that is itself a stand-in, such as ccache's, must not find ours on PATH.
        let path = quoted(std::env::var_os("PATH").unwrap_or_default());
        let yes_or_no = |holds: bool| if holds { "yes" } else { "no" };
        format!(
            "#!/bin/sh\nPATH={path} workspace={} has_lld={} is_substitute={}\n\
             compiler() {{ {} {} \"$@\"; }}\n{}",
            quoted(workspace),
            yes_or_no(self.lld.is_some()),
            yes_or_no(name_of(&self.program) != self.name),
            quoted(program),
            flags.join(" "),
            include_str!("wrapper.sh")
        )
    }

    /// The flags that most files in the journal were compiled with, less warnings and paths.
    pub fn usual_flags(&self, journal: &str) -> Option<String> {
        let shapes_code = |flag: &&str| {
            let kinds = ["-O", "-f", "-m", "-D", "-g", "-std"];
            let is_incidental = flag.contains('/') || flag.starts_with("-fdiagnostics");
            kinds.iter().any(|kind| flag.starts_with(kind)) && !is_incidental
        };
        let mut files_by_flags: BTreeMap<String, usize> = BTreeMap::new();
        // Of a file that several revisions have compiled, the last line stays.
        let lines = journal.lines().filter_map(|line| line.split_once('\t'));
        for arguments in BTreeMap::from_iter(lines).values() {
            let ours = self.flags.iter().map(String::as_str);
            let flags: Vec<&str> = ours
                .chain(arguments.split(' '))
                .filter(shapes_code)
                .collect();
            *files_by_flags.entry(flags.join(" ")).or_default() += 1;
        }
        let usual = files_by_flags.into_iter().max_by_key(|(_, files)| *files);
        usual.map(|(flags, _)| flags)
    }
}

fn defaults_to_c23(compiler: &Path) -> bool {
    let macros = tools::ask(compiler, &["-dM", "-E", "-x", "c", "/dev/null"]).unwrap_or_default();
    let version = macros.lines().find_map(|line| {
        let value = line.strip_prefix("#define __STDC_VERSION__ ")?;
        value.trim_end_matches('L').parse::<u32>().ok()
    });
    version.is_some_and(|version| version > C17)
}
