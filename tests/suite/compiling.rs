//! From a git repository to a private installation, through the library.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};

use nix::unistd::{User, geteuid};
use spgbench::testing::error::{Error, Result};
use spgbench::testing::os::Stop;
use spgbench::testing::postgres::{
    Cache, CacheKind, CompileOptions, Compiled, Installation, Layout, Repository, Revision,
    Symbols, code_digest, compile_into, hashed,
};
use walkdir::WalkDir;

use crate::common::{Sandbox, skip, wait_until};
use crate::repository::{copy_extension, extension_repository, set_steps};
use crate::shared::{DEBIAN, GitRepository, NEWEST, postgres_repository, server_folder};

/// A repository with a cache of its own.
struct Checkout {
    git: GitRepository,
    options: CompileOptions,
    cache: Cache,
    sandbox: Sandbox,
}

impl Checkout {
    fn new(sandbox: Sandbox, git: GitRepository, server: Option<Installation>) -> Checkout {
        Checkout {
            options: CompileOptions {
                repository: Repository::open(&git.folder).unwrap(),
                configure: None,
                make: None,
                server,
                extensions: Vec::new(),
            },
            cache: Cache {
                folder: sandbox.path("cache"),
                most_bytes: u64::MAX,
            },
            git,
            sandbox,
        }
    }

    fn of_extension(version: &str) -> Option<Checkout> {
        let Ok(server) = Installation::find(server_folder(version).as_ref()) else {
            return skip(&format!("PostgreSQL {version}"));
        };
        let headers = PathBuf::from(pg_config(&server, "--includedir-server"));
        if !headers.is_dir() {
            return skip(&format!("the headers of PostgreSQL {version}"));
        }
        let sandbox = Sandbox::new();
        let git = extension_repository(&sandbox.path("repository"));
        Some(Checkout::new(sandbox, git, Some(server)))
    }

    fn head(&self) -> Revision {
        self.options.repository.commit("HEAD").unwrap()
    }

    fn compile(&self, revision: &Revision) -> Result<Compiled> {
        compile_into(
            &self.cache,
            &self.options,
            revision,
            Stop::default(),
            &|_| (),
        )
    }

    fn compile_working_tree(&self) -> Compiled {
        let revision = self.options.repository.working_tree().unwrap();
        self.compile(&revision).unwrap()
    }

    /// The digest of the working tree's code, compiled with an empty cache.
    fn digest_from_scratch(&mut self) -> u64 {
        self.cache.folder = self.sandbox.path("another-cache");
        self.compile_working_tree().code_digest()
    }

    /// Whether compiling reports no step, as it has none to take.
    fn is_cached(&self, revision: &Revision) -> bool {
        let lines = RefCell::new(Vec::new());
        let progress = |line: &str| lines.borrow_mut().push(line.to_string());
        let stop = Stop::default();
        compile_into(&self.cache, &self.options, revision, stop, &progress).unwrap();
        lines.into_inner().is_empty()
    }

    fn patched(&self, revision: &Revision, patch: impl AsRef<[u8]>) -> Revision {
        self.sandbox.write("change.patch", patch);
        revision
            .with_patch(&self.sandbox.path("change.patch"))
            .unwrap()
    }

    /// When each object in the cache's workspace was written.
    fn object_times(&self) -> BTreeMap<PathBuf, SystemTime> {
        let is_object = |file: &PathBuf| {
            file.extension() == Some("o".as_ref()) && !file.iter().any(|part| part == "inputs")
        };
        let time = |file: &Path| file.metadata().unwrap().modified().unwrap();
        let objects = paths_under(&self.cache.folder).filter(is_object);
        objects.map(|file| (file.clone(), time(&file))).collect()
    }

    fn objects_changed_since(&self, before: &BTreeMap<PathBuf, SystemTime>) -> Vec<String> {
        let now = self.object_times().into_iter();
        now.filter(|(file, time)| before.get(file) != Some(time))
            .map(|(file, _)| file.file_name().unwrap().display().to_string())
            .collect()
    }

    fn cached(&self, kind: CacheKind) -> Vec<String> {
        let entries = self.cache.list().into_iter();
        let entries = entries.filter(|entry| entry.kind == kind);
        entries.map(|entry| entry.subject).collect()
    }
}

macro_rules! extension_or_skip {
    ($version:expr) => {
        match Checkout::of_extension($version) {
            Some(checkout) => checkout,
            None => return,
        }
    };
}

fn paths_under(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = WalkDir::new(folder).into_iter();
    entries.map(|entry| entry.unwrap().into_path())
}

fn pg_config(server: &Installation, option: &str) -> String {
    let mut command = Command::new(server.bindir.join("pg_config"));
    let output = command.arg(option).output().unwrap();
    String::from_utf8(output.stdout).unwrap().trim().into()
}

fn library_of(server: &Installation) -> PathBuf {
    Path::new(&pg_config(server, "--pkglibdir")).join("busywork.so")
}

/// What a server printed, and the files that it had mapped by then.
struct Answer {
    text: String,
    mapped: Vec<PathBuf>,
}

/// Runs one line of SQL in a new cluster, as an unprivileged user.
fn ask(compiled: &Compiled, sql: &str) -> Answer {
    let sandbox = Sandbox::new();
    fs::set_permissions(sandbox.path("tmp"), PermissionsExt::from_mode(0o777)).unwrap();
    let maps = "SELECT pg_read_file('/proc/self/maps', 0, 1000000)";
    sandbox.write("script", format!("{sql}\n{maps}\n"));
    let run = |program: &str, arguments: &[&str]| {
        let mut command = Command::new(compiled.installation().bindir.join(program));
        if geteuid().is_root() {
            let nobody = User::from_name("nobody").unwrap().unwrap();
            command.uid(nobody.uid.as_raw()).gid(nobody.gid.as_raw());
        }
        let output = command
            .args(arguments)
            .current_dir(sandbox.path("tmp"))
            .env("PGDATA", sandbox.path("tmp/data"))
            .stdin(File::open(sandbox.path("script")).unwrap())
            .output()
            .unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{program}: {said}");
        String::from_utf8(output.stdout).unwrap()
    };
    run("initdb", &["--no-sync", "--auth=trust", "--locale=C"]);
    let single = ["--single", "-F", "-c", "exit_on_error=on", "postgres"];
    let text = run("postgres", &single);
    let words = text.split_whitespace();
    let mapped = words
        .filter(|word| word.starts_with('/'))
        .map(PathBuf::from);
    Answer {
        mapped: mapped.collect(),
        text,
    }
}

#[track_caller]
fn input_error<T>(result: Result<T>) -> String {
    match result.map(drop) {
        Err(Error::Input(message)) => message,
        other => panic!("expected bad input, and got {other:?}"),
    }
}

#[track_caller]
fn failure<T>(result: Result<T>) -> String {
    match result.map(drop) {
        Err(Error::Failure(message)) => message,
        other => panic!("expected a failure, and got {other:?}"),
    }
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in {text}");
}

fn subjects(revisions: Vec<Revision>) -> Vec<String> {
    revisions.into_iter().map(|step| step.subject).collect()
}

fn in_layout(seed: u64) -> Layout {
    Layout {
        seed,
        symbols: Symbols::WithLines,
    }
}

#[test]
fn a_reference_is_never_an_option() {
    let sandbox = Sandbox::new();
    let git = extension_repository(&sandbox.path("repository"));
    let repository = Repository::open(&git.folder).unwrap();
    for reference in [
        "--all",
        "--output=x",
        "-1",
        "",
        "nope",
        "^main",
        "main:mix.c",
    ] {
        let message = input_error(repository.commit(reference));
        assert_has(&message, &format!("called {reference:?}"));
    }
}

#[test]
fn a_folder_outside_git_is_bad_input() {
    let sandbox = Sandbox::new();
    let message = input_error(Repository::open(&sandbox.path("tmp")));
    assert_has(&message, "--repo");
}

#[test]
fn a_range_follows_first_parents() {
    let sandbox = Sandbox::new();
    let git = extension_repository(&sandbox.path("repository"));
    git.git(&["tag", "--annotate", "--message=Start", "start"]);
    git.git(&["switch", "--create", "side"]);
    git.commit("Aside");
    git.git(&["switch", "main"]);
    git.commit("Second");
    git.git(&["merge", "--no-ff", "--message=Merge", "side"]);
    let repository = Repository::open(&git.folder).unwrap();

    let range = |from, to| subjects(repository.range(from, to).unwrap());
    assert_eq!(range("start", "main"), ["Add busywork", "Second", "Merge"]);
    assert_eq!(range("side", "main"), ["Aside", "Merge"]);
    assert_eq!(range("main", "main"), ["Merge"]);
    let backwards = input_error(repository.range("main", "start"));
    assert_has(&backwards, "not an ancestor");
    let start = repository.commit("start").unwrap().commit;
    let parted = input_error(repository.range("main~", "side"));
    assert_has(&parted, &format!("{start:.10}..side"));
}

#[test]
fn reports_in_the_working_tree_are_no_change() {
    let sandbox = Sandbox::new();
    let git = extension_repository(&sandbox.path("repository"));
    git.write("reports/today/report.html", "");
    git.write("elsewhere/run.json", "{}");
    git.write("elsewhere/report.html", "");
    let repository = Repository::open(&git.folder).unwrap();
    let head = repository.commit("HEAD").unwrap();
    assert_eq!(repository.working_tree().unwrap(), head);
}

#[test]
fn the_working_tree_holds_staged_unstaged_and_untracked_files() {
    let checkout = extension_or_skip!(DEBIAN);
    let git = &checkout.git;
    git.edit("mix.h", "1000003", "1000033");
    git.git(&["add", "mix.h"]);
    set_steps(git, 7);
    git.write("new folder/empty", "");
    git.write("dos.txt", "line\r\n");
    git.write("binary", "\0\x01");
    git.write(".gitignore", "ignored\n");
    git.write("ignored", "text");
    fs::remove_file(git.folder.join("busywork--1.0.sql")).unwrap();
    let captured = checkout.options.repository.working_tree().unwrap();
    git.commit("All of it");

    let compiled = checkout.compile(&captured).unwrap();
    assert_eq!(compiled.source().patches.len(), 1);
    assert!(checkout.is_cached(&checkout.head()));
}

#[test]
fn the_working_tree_has_edits_that_git_hides_and_no_old_objects() {
    let checkout = extension_or_skip!(DEBIAN);
    let git = &checkout.git;
    git.edit("mix.h", "1000003", "1000033");
    set_steps(git, 7);
    let plain = checkout.options.repository.working_tree().unwrap();
    git.git(&["update-index", "--assume-unchanged", "mix.h"]);
    git.git(&["update-index", "--skip-worktree", "busywork.c"]);
    git.write("mix.o", "old code");
    git.write("busywork.so", "old code");
    assert_eq!(checkout.options.repository.working_tree().unwrap(), plain);
}

fn server_runs_the_private_copy(version: &str) {
    let checkout = extension_or_skip!(version);
    set_steps(&checkout.git, 4321);
    let mut compiled = checkout.compile_working_tree();
    compiled.relink(in_layout(5), Stop::default()).unwrap();
    let sql = "CREATE EXTENSION busywork; CREATE EXTENSION cube; SELECT busywork_steps()";
    let answer = ask(&compiled, sql);
    assert_has(&answer.text, "\"4321\"");
    compiled.check_loaded(&answer.mapped).unwrap();
}

#[test]
fn debians_server_runs_the_private_copy() {
    server_runs_the_private_copy(DEBIAN);
}

#[test]
fn condas_server_runs_the_private_copy() {
    server_runs_the_private_copy(NEWEST);
}

#[test]
fn a_library_that_is_not_ours_or_not_loaded_is_refused() {
    let checkout = extension_or_skip!(DEBIAN);
    let compiled = checkout.compile_working_tree();
    let original = library_of(checkout.options.server.as_ref().unwrap());
    let both = [library_of(compiled.installation()), original];
    assert_has(&failure(compiled.check_loaded(&both)), "not the copy");
    assert_has(&input_error(compiled.check_loaded(&[])), "never loaded");
}

#[test]
fn an_older_copy_in_the_server_does_not_show() {
    let checkout = extension_or_skip!(NEWEST);
    let git = &checkout.git;
    git.git(&["mv", "busywork.control", "cube.control"]);
    git.git(&["mv", "busywork--1.0.sql", "cube--1.0.sql"]);
    git.edit("Makefile", "EXTENSION = busywork", "EXTENSION = cube");
    git.edit("Makefile", "busywork--", "cube--");
    let compiled = checkout.compile_working_tree();

    let share = pg_config(compiled.installation(), "--sharedir");
    let names: BTreeSet<String> = paths_under(&Path::new(&share).join("extension"))
        .map(|file| file.file_name().unwrap().display().to_string())
        .collect();
    assert!(names.contains("hstore.control"));
    let of_cube: Vec<&String> = names.iter().filter(|n| n.starts_with("cube")).collect();
    assert_eq!(of_cube, ["cube--1.0.sql", "cube.control"]);
}

#[test]
fn the_repository_and_the_installation_stay_untouched() {
    let checkout = extension_or_skip!(DEBIAN);
    let (git, server) = (&checkout.git, checkout.options.server.as_ref().unwrap());
    // Git touches an object that it is asked to write again, so the patches make known ones.
    let fixed = format!("PG_CONFIG = {}/pg_config", server.bindir.display());
    git.edit("Makefile", "PG_CONFIG = pg_config", &fixed);
    git.write("empty", "");
    git.commit("Name the installation");
    git.git(&["gc", "--quiet"]);
    set_steps(git, 7);
    git.git(&["add", "busywork.c"]);
    git.write("untracked", "");
    let hook = ".git/hooks/post-index-change";
    git.write(hook, "#!/bin/sh\ntouch hook-ran\n");
    fs::set_permissions(git.folder.join(hook), PermissionsExt::from_mode(0o755)).unwrap();
    git.write(".git/info/attributes", "* filter=noisy\n");
    git.git(&["config", "filter.noisy.clean", "touch filter-ran; cat"]);
    git.git(&["config", "filter.noisy.required", "true"]);

    let folders = [
        "--bindir",
        "--pkglibdir",
        "--sharedir",
        "--includedir-server",
    ];
    let folders = folders.map(|option| PathBuf::from(pg_config(server, option)));
    let state = || -> BTreeMap<PathBuf, [i64; 3]> {
        let paths = folders
            .iter()
            .chain([&git.folder])
            .flat_map(|f| paths_under(f));
        let stamp = |m: fs::Metadata| [m.ctime(), m.ctime_nsec(), m.size() as i64];
        paths
            .map(|path| (path.clone(), stamp(path.symlink_metadata().unwrap())))
            .collect()
    };
    let before = state();
    checkout.compile(&checkout.head()).unwrap();
    let mut compiled = checkout.compile_working_tree();
    compiled.relink(in_layout(1), Stop::default()).unwrap();
    drop(compiled);

    let after = state();
    let changed = after
        .keys()
        .filter(|path| before.get(*path) != after.get(*path));
    assert_eq!(changed.collect::<Vec<_>>(), [] as [&PathBuf; 0]);
    assert_eq!(after.len(), before.len());
}

#[test]
fn every_form_of_a_patch_gives_the_commits_tree() {
    let checkout = extension_or_skip!(DEBIAN);
    let (git, base) = (&checkout.git, checkout.head());
    set_steps(git, 150);
    git.commit("Half");
    set_steps(git, 200);
    git.commit("Whole");
    checkout.compile(&checkout.head()).unwrap();

    let diff = git.git(&["diff", "HEAD~2"]);
    let plain = &diff[diff.find("--- ").unwrap()..];
    let mailbox = git.git(&["format-patch", "--stdout", "--cover-letter", "-2"]);
    let quoted = format!(
        "From: A <a@example.org>\nSubject: Steps\nContent-Transfer-Encoding: quoted-printable\n\n\
         Why.\n---\n{}",
        diff.replace('#', "=23")
    );
    let context = "*** a/busywork.c\n--- b/busywork.c\n***************\n*** 7,9 ****\n  \n\
                   ! #define STEPS 100\n  \n--- 7,9 ----\n  \n! #define STEPS 200\n  \n";
    let no_prefix = git.git(&["diff", "--no-prefix", "HEAD~2"]);
    let coloured = git.git(&["diff", "--color=always", "HEAD~2"]);
    let no_context = git.git(&["diff", "-U0", "HEAD~2"]);
    let forms = [&diff, plain, &mailbox, &quoted, context, &no_prefix];
    let more = [
        &coloured,
        &no_context,
        no_context.trim_end(),
        &diff[..diff.len() - 1],
    ];
    for form in forms.into_iter().chain(more) {
        for patch in [form.to_string(), form.replace('\n', "\r\n")] {
            let revision = checkout.patched(&base, &patch);
            assert!(checkout.is_cached(&revision), "{patch}");
        }
    }
    checkout.sandbox.write("mailbox", &mailbox);
    for pack in ["gzip", "iconv -t UTF-16"] {
        let line = format!("{pack} <mailbox >packed");
        checkout.sandbox.sh(&line).exits(0);
        let revision = base.with_patch(&checkout.sandbox.path("packed")).unwrap();
        assert!(checkout.is_cached(&revision), "{pack}");
    }
}

#[test]
fn a_patch_without_context_applies_only_to_the_file_that_it_was_made_from() {
    let checkout = extension_or_skip!(DEBIAN);
    let (git, base) = (&checkout.git, checkout.head());
    git.edit("mix.c", "\treturn state;", "\tstate++;\n\treturn state;");
    let insertion = git.git(&["diff", "-U0"]);
    let as_context = "git -C repository show HEAD:mix.c | \
                      diff -C0 --label a/mix.c --label b/mix.c - repository/mix.c";
    let as_context = checkout.sandbox.sh(as_context).out;
    git.commit("Insert");
    checkout.compile(&checkout.head()).unwrap();
    assert!(checkout.is_cached(&checkout.patched(&base, &insertion)));

    let unnamed = &insertion[insertion.find("--- ").unwrap()..];
    for revision in [
        checkout.patched(&checkout.head(), &insertion),
        checkout.patched(&base, unnamed),
        checkout.patched(&base, as_context),
    ] {
        let message = input_error(checkout.compile(&revision));
        assert_has(&message, "no lines of context");
    }
}

#[test]
fn a_packed_patch_that_cannot_be_read_is_refused_with_the_cause() {
    let sandbox = Sandbox::new();
    let git = extension_repository(&sandbox.path("repository"));
    let head = Repository::open(&git.folder)
        .unwrap()
        .commit("HEAD")
        .unwrap();
    for (line, cause) in [
        ("gzip <repository/mix.c | head -c 40", "cut short"),
        ("tar -cz repository/mix.c", "tar archive"),
        ("printf BZh91AY", "bunzip2"),
    ] {
        sandbox.sh(&format!("{line} >packed"));
        let message = input_error(head.with_patch(&sandbox.path("packed")));
        assert_has(&message, cause);
    }
}

#[test]
fn a_patch_that_does_not_apply_is_bad_input() {
    let checkout = extension_or_skip!(DEBIAN);
    let misfit = "--- a/mix.h\n+++ b/mix.h\n@@ -1 +1 @@\n-not there\n+new\n";
    let outside = "--- /dev/null\n+++ b/../../outside\n@@ -0,0 +1 @@\n+new\n";
    for (patch, cause) in [
        (misfit, "mix.h"),
        (outside, "invalid path"),
        (
            "--- a/mix.h\n+++ b/mix.h\n@@ -1,3 +1,3 @@\n-a\n",
            "cut short",
        ),
        ("", "no diff"),
    ] {
        let revision = checkout.patched(&checkout.head(), patch);
        let message = input_error(checkout.compile(&revision));
        assert_has(&message, "change.patch does not apply");
        assert_has(&message, cause);
    }
}

#[test]
fn the_source_names_patches_compiler_and_flags() {
    let checkout = extension_or_skip!(DEBIAN);
    let flagged = "PG_CFLAGS = -funroll-loops\nOBJS";
    checkout.git.edit("Makefile", "OBJS", flagged);
    let revision = checkout.patched(&checkout.head(), checkout.git.git(&["diff"]));
    let source = checkout.compile(&revision).unwrap().source();
    let patch = hashed(&checkout.sandbox.path("change.patch")).unwrap();
    assert_eq!(source.commit, Some(revision.commit));
    assert_eq!(source.patches, [patch]);
    assert_has(&source.compiler.unwrap(), "gcc");
    assert_has(&source.flags.unwrap(), "-funroll-loops");
}

#[test]
fn a_broken_commit_shows_the_compilers_error_and_keeps_its_log() {
    let checkout = extension_or_skip!(DEBIAN);
    let good = checkout.head();
    checkout.git.edit("mix.c", "state >> 29", "misspelt");
    checkout.git.commit("Break it");
    let message = failure(checkout.compile(&checkout.head()));
    assert_has(&message, "mix.c:15:");

    checkout.compile(&good).unwrap();
    let log = message.rsplit(' ').next().unwrap();
    assert_has(&fs::read_to_string(log).unwrap(), "'misspelt' undeclared");
}

#[test]
fn a_further_commit_compiles_only_what_changed() {
    let mut checkout = extension_or_skip!(DEBIAN);
    let first = checkout.compile_working_tree().code_digest();
    let before = checkout.object_times();
    set_steps(&checkout.git, 200);
    let second = checkout.compile_working_tree().code_digest();
    assert_eq!(checkout.objects_changed_since(&before), ["busywork.o"]);
    assert_ne!(second, first);
    assert_eq!(second, checkout.digest_from_scratch());
}

#[test]
fn a_changed_header_is_compiled_in() {
    let checkout = extension_or_skip!(DEBIAN);
    let first = checkout.compile_working_tree().code_digest();
    checkout.git.edit("mix.h", "1000003", "1000033");
    assert_ne!(checkout.compile_working_tree().code_digest(), first);
}

#[test]
fn a_changed_c_file_that_another_includes_is_compiled_in() {
    let checkout = extension_or_skip!(DEBIAN);
    checkout.git.write("factor.c", "#define FACTOR 3\n");
    let included = "FACTOR\n#include \"factor.c\"";
    checkout.git.edit("mix.h", "1000003", included);
    let first = checkout.compile_working_tree().code_digest();
    checkout.git.write("factor.c", "#define FACTOR 5\n");
    assert_ne!(checkout.compile_working_tree().code_digest(), first);
}

#[test]
fn the_object_of_a_removed_file_is_not_linked() {
    let checkout = extension_or_skip!(DEBIAN);
    checkout.compile_working_tree();
    checkout.git.git(&["rm", "mix.c"]);
    checkout.git.commit("Lose a file");
    assert_has(&failure(checkout.compile(&checkout.head())), "mix.o");
}

#[test]
fn a_comment_leaves_the_code_identical() {
    let checkout = extension_or_skip!(DEBIAN);
    let first = checkout.compile_working_tree();
    checkout.git.edit("mix.c", "/* Each", "\n\n/* Every");
    let second = checkout.compile_working_tree();
    assert_eq!(first.code_digest(), second.code_digest());
    let [a, b] = [&first, &second].map(|compiled| library_of(compiled.installation()));
    assert_ne!(hashed(&a).unwrap(), hashed(&b).unwrap());
    assert_eq!(code_digest(&a).unwrap(), code_digest(&b).unwrap());
}

#[test]
fn a_seed_decides_the_layout() {
    let checkout = extension_or_skip!(DEBIAN);
    let mut compiled = checkout.compile_working_tree();
    let library = library_of(compiled.installation());
    let mut layout = |seed| {
        compiled.relink(in_layout(seed), Stop::default()).unwrap();
        code_digest(&library).unwrap()
    };
    let seeds = [0, 2, 3, u64::MAX];
    let layouts = seeds.map(&mut layout);
    assert_eq!(BTreeSet::from(layouts).len(), seeds.len());
    assert_eq!(seeds.map(&mut layout), layouts);
}

#[test]
fn another_build_system_is_relinked_too() {
    let mut checkout = extension_or_skip!(DEBIAN);
    let command = "echo -shared -fPIC *.c -o other.so >arguments && \
                   cc -I$(pg_config --includedir-server) @arguments && \
                   strip -o $($PG_CONFIG --pkglibdir)/busywork.so other.so";
    checkout.options.make = Some(command.into());
    let mut compiled = checkout.compile_working_tree();
    assert_eq!(compiled.fixed_layout(), None);
    let library = library_of(compiled.installation());
    let first = code_digest(&library).unwrap();
    compiled.relink(in_layout(1), Stop::default()).unwrap();
    assert_ne!(code_digest(&library).unwrap(), first);
}

#[test]
fn link_time_optimisation_fixes_the_layout() {
    let mut checkout = extension_or_skip!(DEBIAN);
    checkout.options.make = Some("make install PG_CFLAGS=-flto".into());
    let mut compiled = checkout.compile_working_tree();
    assert_has(compiled.fixed_layout().unwrap(), "-flto");
    assert_has(
        &input_error(compiled.relink(in_layout(1), Stop::default())),
        "-flto",
    );
}

#[test]
fn a_command_that_installs_nothing_is_bad_input() {
    let mut checkout = extension_or_skip!(DEBIAN);
    checkout.options.make = Some("true".into());
    let message = input_error(checkout.compile(&checkout.head()));
    assert_has(&message, "installed nothing");
}

#[test]
fn a_command_that_names_the_users_own_pg_config_is_refused() {
    let mut checkout = extension_or_skip!(DEBIAN);
    let bindir = &checkout.options.server.as_ref().unwrap().bindir;
    checkout.options.make = Some(format!("echo PG_CONFIG={}/pg_config", bindir.display()));
    let message = input_error(checkout.compile(&checkout.head()));
    assert_has(&message, "would install into your own server");
}

#[test]
fn an_extensions_configure_script_runs_first() {
    let mut checkout = extension_or_skip!(DEBIAN);
    let git = &checkout.git;
    git.write(
        "configure",
        "#!/bin/sh\necho \"PG_CFLAGS = $1\" >flags.mk\n",
    );
    fs::set_permissions(
        git.folder.join("configure"),
        PermissionsExt::from_mode(0o755),
    )
    .unwrap();
    git.edit("Makefile", "OBJS", "include flags.mk\nOBJS");
    checkout.options.configure = Some("-DCONFIGURED".into());
    let source = checkout.compile_working_tree().source();
    assert_has(&source.flags.unwrap(), "-DCONFIGURED");
}

#[test]
fn large_untracked_files_are_refused_by_name() {
    let sandbox = Sandbox::new();
    let git = extension_repository(&sandbox.path("repository"));
    let rows = File::create(git.folder.join("rows.csv")).unwrap();
    rows.set_len(1 << 30).unwrap();
    let repository = Repository::open(&git.folder).unwrap();
    assert_has(&input_error(repository.working_tree()), "rows.csv");
}

#[test]
fn a_server_without_headers_names_their_package() {
    let mut checkout = extension_or_skip!(DEBIAN);
    let bindir = checkout.options.server.take().unwrap().bindir;
    for program in ["postgres", "initdb"] {
        symlink(bindir.join(program), checkout.sandbox.path(program)).unwrap();
    }
    checkout.options.server = Installation::find(&checkout.sandbox.path("")).ok();
    let message = input_error(checkout.compile(&checkout.head()));
    assert_has(&message, "postgresql-server-dev-15");
}

#[test]
fn an_extension_may_be_in_a_subfolder_and_use_a_submodule() {
    let mut checkout = extension_or_skip!(DEBIAN);
    let outer = checkout.sandbox.path("outer");
    copy_extension(&outer.join("pg"));
    fs::create_dir(outer.join("pg/test")).unwrap();
    fs::write(outer.join("pg/mix.h"), "#include \"../inner/mix.h\"\n").unwrap();
    let git = GitRepository::of_files(&outer, "Start");
    let allow = "protocol.file.allow=always";
    git.git(&["-c", allow, "submodule", "add", "../repository", "inner"]);
    git.commit("Add a submodule");
    git.edit("pg/busywork.c", "STEPS 100", "STEPS 7");

    checkout.options.repository = Repository::open(&outer.join("pg/test")).unwrap();
    let compiled = checkout.compile_working_tree();
    assert!(library_of(compiled.installation()).is_file());
    let relative = git.git(&["diff", "--relative=pg"]);
    assert!(checkout.is_cached(&checkout.patched(&checkout.head(), &relative)));

    git.git(&["-C", "inner", "commit", "--allow-empty", "--message=Later"]);
    let moved = checkout.options.repository.working_tree().unwrap();
    assert_has(&input_error(checkout.compile(&moved)), "moves a submodule");
}

#[test]
fn a_stop_ends_the_build_and_what_it_cut_short_is_made_again() {
    let mut checkout = extension_or_skip!(DEBIAN);
    // While the file `hold` exists, the build leaves half an object and waits.
    let (hold, pid) = (checkout.sandbox.path("hold"), checkout.sandbox.path("pid"));
    checkout.options.make = Some(format!(
        "if [ -e {} ]; then echo half >mix.o; sleep 600 & echo $! >{}; wait; fi; make install",
        hold.display(),
        pid.display()
    ));
    checkout.compile_working_tree();
    checkout.git.edit("mix.c", "29", "31");
    checkout.git.commit("Fold further");
    checkout.sandbox.write("hold", "");

    let (cache, options, head) = (&checkout.cache, &checkout.options, checkout.head());
    let mut patience = Duration::from_millis(500);
    while !pid.exists() {
        patience *= 2;
        let stopped = compile_into(cache, options, &head, Stop::only_after(patience), &|_| ());
        assert!(stopped.is_err_and(|error| error.is_stop()));
    }
    let command_line = format!("/proc/{}/cmdline", checkout.sandbox.read("pid").trim());
    wait_until("the build's children have ended", || {
        fs::read(&command_line).unwrap_or_default().is_empty()
    });

    fs::remove_file(hold).unwrap();
    let resumed = checkout.compile(&head).unwrap().code_digest();
    assert_eq!(resumed, checkout.digest_from_scratch());
}

#[test]
fn two_runs_share_the_cache_and_compile_once() {
    let mut checkout = extension_or_skip!(DEBIAN);
    let builds = checkout.sandbox.path("builds");
    checkout.options.make = Some(format!("echo >>{}; make install", builds.display()));
    let [first, second] = std::thread::scope(|scope| {
        let runs = [(); 2].map(|()| scope.spawn(|| checkout.compile_working_tree()));
        runs.map(|run| run.join().unwrap())
    });
    assert_ne!(first.installation().bindir, second.installation().bindir);
    assert_eq!(checkout.sandbox.read("builds"), "\n");
}

#[test]
fn an_entry_that_has_lost_a_file_is_made_again() {
    let checkout = extension_or_skip!(DEBIAN);
    checkout.compile_working_tree();
    let is_stored_script = |file: &PathBuf| {
        file.ends_with("busywork--1.0.sql") && file.iter().any(|p| p == "installed")
    };
    let script = paths_under(&checkout.cache.folder).find(is_stored_script);
    fs::remove_file(script.unwrap()).unwrap();
    assert!(!checkout.is_cached(&checkout.head()));
    assert!(checkout.is_cached(&checkout.head()));
}

#[test]
fn the_least_recently_used_entry_goes_first() {
    let mut checkout = extension_or_skip!(DEBIAN);
    let first = checkout.head();
    checkout.compile(&first).unwrap();
    set_steps(&checkout.git, 200);
    checkout.git.commit("Second");
    checkout.compile(&checkout.head()).unwrap();
    checkout.compile(&first).unwrap();

    // The first is now the newest entry, and there is room for half of another like it.
    let sizes = Vec::from_iter(checkout.cache.list().iter().map(|entry| entry.bytes));
    checkout.cache.most_bytes = sizes.iter().sum::<u64>() + sizes[0] / 2;
    set_steps(&checkout.git, 300);
    checkout.git.commit("Third");
    checkout.compile(&checkout.head()).unwrap();
    let mut kept = checkout.cached(CacheKind::Extension);
    kept.sort();
    assert_eq!(kept, ["Add busywork", "Third"]);
}

#[test]
fn clearing_spares_what_is_in_use_or_not_ours() {
    let checkout = extension_or_skip!(DEBIAN);
    let mut compiled = checkout.compile_working_tree();
    let foreign = checkout.cache.folder.join("server-notes");
    fs::create_dir(&foreign).unwrap();

    let removed = checkout.cache.clear().unwrap();
    let kinds: Vec<CacheKind> = removed.iter().map(|entry| entry.kind).collect();
    assert_eq!(kinds, [CacheKind::Workspace]);
    compiled.relink(in_layout(1), Stop::default()).unwrap();

    let bindir = compiled.installation().bindir.clone();
    drop(compiled);
    assert!(!bindir.exists());
    checkout.cache.clear().unwrap();
    let left: Vec<PathBuf> = paths_under(&checkout.cache.folder).skip(1).collect();
    assert_eq!(left, [foreign]);
}

/// One test, as the first compile takes minutes even without optimisation.
#[test]
#[ignore = "slow"]
fn postgres_compiles_and_a_further_commit_is_incremental() {
    let sandbox = Sandbox::new();
    let repository = postgres_repository("15", &sandbox.path("repository"));
    let Some(git) = repository.or_else(|| skip("PostgreSQL's source")) else {
        return;
    };
    let mut checkout = Checkout::new(sandbox, git, None);
    assert!(checkout.options.repository.is_postgres());
    checkout.options.configure = Some("CFLAGS=-O0".into());
    checkout.options.extensions = vec!["earthdistance".into(), "plpgsql".into()];
    let first = checkout.compile(&checkout.head()).unwrap();
    assert!(checkout.is_cached(&checkout.head()));

    let before = checkout.object_times();
    let header = "src/include/access/brin.h";
    checkout.git.edit(header, "RANGE\t128", "RANGE\t77");
    checkout.git.commit("Shorten BRIN's ranges");
    let mut second = checkout.compile(&checkout.head()).unwrap();
    let changed = checkout.objects_changed_since(&before);
    assert!(
        changed.len() < 20 && changed.contains(&"brin.o".into()),
        "{changed:?}"
    );
    assert_ne!(first.code_digest(), second.code_digest());

    let program = second.installation().bindir.join("postgres");
    let layout = code_digest(&program).unwrap();
    second.relink(in_layout(1), Stop::default()).unwrap();
    assert_ne!(code_digest(&program).unwrap(), layout);
    // The second range starts at block 77, so there is one to summarise after these 100 pages.
    let sql = "CREATE EXTENSION earthdistance CASCADE; CREATE TABLE t (k int); \
               CREATE INDEX i ON t USING brin (k); INSERT INTO t SELECT generate_series(1, 22600); \
               SELECT 'ranges:' || brin_summarize_new_values('i'), now() AT TIME ZONE 'Asia/Tokyo'";
    let answer = ask(&second, sql);
    assert_has(&answer.text, "ranges:1");
    second.check_loaded(&answer.mapped).unwrap();
    drop((first, second));

    let sandbox = &checkout.sandbox;
    let workload =
        "CREATE TABLE t AS SELECT generate_series(1, 20000) k; CREATE INDEX ON t USING brin (k)";
    sandbox.write("w.sql", workload);
    let build = "spgbench build ../w.sql --git old=HEAD~ --git new=HEAD --configure CFLAGS=-O0 --layouts 2 --no-profile --out ../run --json";
    let run = sandbox
        .sh(&format!(
            "cd repository && SPGBENCH_CACHE=$PWD/../cache {build}"
        ))
        .json();
    let new = crate::common::variant(&run, "new");
    assert_eq!(new["source"]["subject"], "Shorten BRIN's ranges");
    assert_eq!(new["source"]["layouts"], 2);
    // Its 89 pages are one range of 128, and two of 77.
    assert_eq!(run["comparisons"][0]["identical"], false);
}

/// Through its dependencies, every pgrx extension links the `proc_macro` crate.
#[test]
fn a_library_in_rust_gets_code_layouts() {
    let mut checkout = extension_or_skip!(DEBIAN);
    checkout.git.write(
        "lib.rs",
        "extern crate proc_macro;
         #[no_mangle] pub extern \"C\" fn in_a_macro() -> bool { proc_macro::is_available() }",
    );
    let make = "rustc -O --crate-type cdylib -o libdemo.so lib.rs \
                && cp libdemo.so \"$($PG_CONFIG --pkglibdir)/demo.so\"";
    checkout.options.make = Some(make.into());
    assert_eq!(checkout.compile_working_tree().fixed_layout(), None);
}
