//! The commit that `check` compares the working tree with.

use super::git::text_of;
use super::repository::Repository;
use crate::error::{Result, bad_input};
use crate::record::check::Base;

/// GitHub's name for the branch that a pull request is to be merged into.
const TARGET_BRANCH: &str = "GITHUB_BASE_REF";
/// GitLab's for a merge request's base. The first is set only where the merge is checked out.
const TARGET_COMMITS: [&str; 2] = [
    "CI_MERGE_REQUEST_TARGET_BRANCH_SHA",
    "CI_MERGE_REQUEST_DIFF_BASE_SHA",
];

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// The commit that `--base` names, or else the merge base with the pull request's target, or
/// else that with the default branch.
pub fn choose_base(repository: &Repository, named: Option<&str>) -> Result<Base> {
    let commit = || TARGET_COMMITS.into_iter().find_map(variable);
    if let Some(name) = named.map(String::from).or_else(commit) {
        return Ok(Base {
            commit: repository.commit(&name)?.commit,
            name,
            pinned: named.is_some(),
        });
    }
    let head = repository.commit("HEAD")?;
    let name = variable(TARGET_BRANCH).or_else(|| default_branch(repository));
    let fork = name.as_ref().and_then(|it| merge_base(repository, it));
    // In a shallow clone, the one branch that was fetched passes for the default one.
    if repository.is_shallow() && fork.as_ref().is_none_or(|it| *it == head.commit) {
        return Err(bad_input!(
            "{} is a shallow clone, so its base cannot be found; fetch the history \
                 (`fetch-depth: 0` on GitHub, `GIT_DEPTH: 0` on GitLab), or name a commit that it \
                 has with --base",
            repository.root.display()
        ));
    }
    match (name, fork) {
        (Some(name), Some(commit)) => Ok(Base {
            name,
            commit,
            pinned: false,
        }),
        (Some(name), None) => Err(bad_input!(
            "this checkout has no branch {name:?} that shares a commit with HEAD; fetch that \
                 branch, or name the base with --base"
        )),
        (None, _) => Err(bad_input!(
            "this checkout has no default branch, such as main or master; name the base with \
                 --base"
        )),
    }
}

fn default_branch(repository: &Repository) -> Option<String> {
    let of_origin = ["symbolic-ref", "--quiet", "refs/remotes/origin/HEAD"];
    let of_origin = text_of(repository.git().args(of_origin)).ok();
    let of_origin = of_origin.and_then(|it| Some(it.strip_prefix("refs/remotes/origin/")?.into()));
    let mut names = (variable("CI_DEFAULT_BRANCH").into_iter())
        .chain(of_origin)
        .chain(["main", "master"].map(String::from));
    names.find(|name| !copies_of(repository, name).is_empty())
}

/// The branch here, at `origin` and at `upstream`, which a fork's `origin` may lag behind. If it is
/// checked out, its commits that are not pushed yet are a part of the change.
fn copies_of(repository: &Repository, branch: &str) -> Vec<String> {
    let exists = |name: &String| repository.commit(name).is_ok();
    let remote = ["origin", "upstream"].map(|remote| format!("refs/remotes/{remote}/{branch}"));
    let mut copies = Vec::from_iter(remote.into_iter().filter(exists));
    let local = format!("refs/heads/{branch}");
    let checked_out = text_of(repository.git().args(["symbolic-ref", "--quiet", "HEAD"]));
    if exists(&local) && (copies.is_empty() || checked_out.as_ref() != Ok(&local)) {
        copies.push(local);
    }
    copies
}

/// The latest commit of HEAD's that any copy of the branch has.
fn merge_base(repository: &Repository, branch: &str) -> Option<String> {
    let copies = copies_of(repository, branch);
    text_of(repository.git().args(["merge-base", "HEAD"]).args(copies)).ok()
}
