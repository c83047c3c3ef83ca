//! Which commit the working tree is compared with. No commit here changes the code, so nothing is
//! measured.

use super::Project;
use crate::postgres::bindir;
use crate::shared::DEBIAN;

#[test]
fn the_base_is_where_the_branch_left_its_target() {
    let Some(bindir) = bindir(DEBIAN) else { return };
    let project = Project::new(&bindir, "max-slowdown = 2");
    let git = &project.repository;
    let old = git.commit("Old");
    git.git(&["update-ref", "refs/remotes/origin/main", &old]);
    git.git(&[
        "update-ref",
        "refs/remotes/origin/stable",
        &format!("{old}~"),
    ]);
    let older = git.git(&["rev-parse", "HEAD~"]).trim().to_string();
    let fork = git.commit("Not pushed");
    git.commit("Later on main");
    let base_after = |before: &str, flags: &str| {
        project
            .check_after(before, flags)
            .exits(0)
            .says("same code");
        project.record()["base"]["commit"].clone()
    };
    assert_eq!(base_after("", ""), old);

    project
        .check("--base HEAD")
        .exits(0)
        .says("is the base itself");

    git.git(&["switch", "--create", "feature", &fork]);
    git.commit("Feature");
    assert_eq!(base_after("cd bench &&", ""), fork);
    assert_eq!(base_after("GITHUB_BASE_REF=", ""), fork);
    assert_eq!(base_after("GITHUB_BASE_REF=stable", ""), older);
    assert_eq!(
        base_after(&format!("CI_MERGE_REQUEST_DIFF_BASE_SHA={old}"), ""),
        old
    );
    assert_eq!(base_after("GITHUB_BASE_REF=stable", "--base HEAD~2"), old);
    let unfetched = project.check_after("GITHUB_BASE_REF=next", "");
    unfetched.exits(2).says("no branch \"next\"");
}

#[test]
fn a_shallow_clone_is_refused_unless_it_has_the_base() {
    let Some(bindir) = bindir(DEBIAN) else { return };
    let project = Project::new(&bindir, "max-slowdown = 2");
    project.repository.git(&["switch", "--create", "feature"]);
    project.repository.commit("Feature");
    let clone = "git clone -q --depth 2 file://$PWD ../clone && cd ../clone &&";
    project
        .check_after(clone, "")
        .exits(2)
        .says("fetch-depth: 0");
    let in_clone =
        |before: &str, flags| project.check_after(&format!("cd ../clone && {before}"), flags);
    in_clone("GITHUB_BASE_REF=main", "")
        .exits(2)
        .says("is a shallow clone");
    in_clone("", "--base HEAD~2")
        .exits(2)
        .says("is a shallow clone");
    in_clone("", "--base HEAD~").exits(0);
}
