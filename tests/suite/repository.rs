//! A git repository of the small extension in `tests/fixtures/extension`.

use std::fs;
use std::path::Path;

use crate::common::in_project;
use crate::shared::GitRepository;

/// Its one commit has `busywork(integer)`, an immutable function that takes 100 steps.
pub fn extension_repository(folder: &Path) -> GitRepository {
    copy_extension(folder);
    GitRepository::of_files(folder, "Add busywork")
}

pub fn copy_extension(folder: &Path) {
    fs::create_dir_all(folder).unwrap();
    for file in fs::read_dir(in_project("tests/fixtures/extension")).unwrap() {
        let file = file.unwrap();
        fs::copy(file.path(), folder.join(file.file_name())).unwrap();
    }
}

/// Edits the working tree. The function's time is in proportion to its steps.
pub fn set_steps(repository: &GitRepository, steps: u32) {
    let code = fs::read_to_string(repository.folder.join("busywork.c")).unwrap();
    let old = code.lines().find(|line| line.starts_with("#define STEPS"));
    let new = format!("#define STEPS {steps}");
    repository.edit("busywork.c", old.unwrap(), &new);
}
