//! Git repositories for the tests and benchmarks that compile.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// A repository whose branch is `main`.
pub struct GitRepository {
    pub folder: PathBuf,
}

impl GitRepository {
    /// Commits the files that are in `folder`.
    pub fn of_files(folder: &Path, subject: &str) -> GitRepository {
        let repository = GitRepository {
            folder: folder.into(),
        };
        repository.git(&["init", "--initial-branch=main"]);
        repository.commit(subject);
        repository
    }

    /// Unpacks a release of PostgreSQL. Its `.gitignore` files keep the generated parsers out, as
    /// they are out of the project's own repository.
    pub fn of_tarball(tarball: &Path, folder: &Path) -> GitRepository {
        fs::create_dir_all(folder).unwrap();
        let mut tar = Command::new("tar");
        tar.args(["--extract", "--strip-components=1", "--no-same-owner"]);
        let unpacked = tar.arg("--file").arg(tarball).current_dir(folder).status();
        assert!(unpacked.unwrap().success());
        GitRepository::of_files(folder, "Import PostgreSQL")
    }

    /// Runs git, apart from this machine's settings, and returns what it printed.
    #[track_caller]
    pub fn git(&self, arguments: &[&str]) -> String {
        let output = Command::new("git")
            .current_dir(&self.folder)
            .env("GIT_CONFIG_GLOBAL", "/dev/null")
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .args(["-c", "user.name=Tester", "-c", "user.email=t@example.org"])
            .args(["-c", "gc.auto=0", "-c", "core.compression=1"])
            .args(arguments)
            .output()
            .unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "git {arguments:?}: {said}");
        String::from_utf8(output.stdout).unwrap()
    }

    /// Commits the working tree, and returns the commit's id.
    pub fn commit(&self, subject: &str) -> String {
        self.git(&["add", "--all"]);
        self.git(&["commit", "--quiet", "--allow-empty", "--message", subject]);
        self.git(&["rev-parse", "HEAD"]).trim().into()
    }

    pub fn write(&self, file: &str, content: &str) {
        let path = self.folder.join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// Replaces the first `old` in a file of the working tree.
    #[track_caller]
    pub fn edit(&self, file: &str, old: &str, new: &str) {
        let text = fs::read_to_string(self.folder.join(file)).unwrap();
        assert!(text.contains(old), "no {old:?} in {file}");
        self.write(file, &text.replacen(old, new, 1));
    }
}
