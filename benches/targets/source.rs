//! PostgreSQL's source in git, and the edits that several benchmarks make to it.

use serde_json::Value;

use crate::common::{BINARY, build_command, json, number, scratch};
use crate::shared::{GitRepository, postgres_repository};

pub const BUILD_FILE: &str = "src/backend/access/spgist/spginsert.c";
pub const INSERT_FILE: &str = "src/backend/access/spgist/spgdoinsert.c";
pub const LABELS_FILE: &str = "src/backend/access/spgist/spgutils.c";

/// Debian's source of a major version on `main`, with nothing else checked out.
pub fn repository(version: &str) -> GitRepository {
    let folder = scratch(&format!("postgres-{version}"));
    if !folder.exists() {
        return postgres_repository(version, &folder)
            .expect("the source, as docs/internals/figures.md says");
    }
    let repository = GitRepository { folder };
    repository.git(&["switch", "--force", "main"]);
    repository
}

/// Makes a branch from `main` with what `edit` changes.
pub fn branch(repository: &GitRepository, name: &str, edit: impl FnOnce()) {
    repository.git(&["switch", "--force-create", name, "main"]);
    edit();
    repository.commit(name);
}

pub fn build_from(repository: &GitRepository, arguments: &str) -> Value {
    let mut command = build_command(BINARY, arguments);
    command.arg("--repo").arg(&repository.folder);
    json(command)
}

pub fn percent(comparison: &Value, key: &str) -> f64 {
    100.0 * (number(&comparison[key]) - 1.0)
}

pub fn described(comparison: &Value) -> String {
    let [change, low, high] = ["ratio", "low", "high"].map(|key| percent(comparison, key));
    format!("{change:+.1}% ({low:+.1} to {high:+.1})")
}

pub fn take_out_procinfo(repository: &GitRepository) {
    let lookup = "index_getprocinfo(index, 1, SPGIST_CHOOSE_PROC)";
    repository.edit(
        INSERT_FILE,
        &format!("procinfo = {lookup};"),
        "(void) procinfo;",
    );
    // The call at every level of the descent is the one that is indented furthest.
    let call = "\t\t\t\tFunctionCall2Coll(";
    repository.edit(
        INSERT_FILE,
        &format!("{call}procinfo,"),
        &format!("{call}{lookup},"),
    );
}

pub fn take_out_labels(repository: &GitRepository) {
    let unlabelled = "if (IndexTupleHasNulls(node))\n\t{\n";
    let wasted = "\t\tpfree(palloc(sizeof(Datum) * innerTuple->nNodes));\n";
    repository.edit(LABELS_FILE, unlabelled, &format!("{unlabelled}{wasted}"));
}

/// After the table is scanned, the build in `file` spins for this share of the CPU time that the scan
/// took. So the slowdown is the same in every layout, and on every machine.
pub fn plant_slowdown(repository: &GitRepository, file: &str, percent: f64) {
    let clock = "#include <time.h>\n\nstatic double planted_start;\n\n\
                 static double\nplanted_clock(void)\n{\n\tstruct timespec now;\n\n\
                 \tclock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);\n\
                 \treturn now.tv_sec + now.tv_nsec / 1e9;\n}\n\ntypedef struct";
    repository.edit(file, "typedef struct", clock);
    let scan = "reltuples = table_index_build_scan(";
    let start = format!("planted_start = planted_clock();\n\t{scan}");
    repository.edit(file, scan, &start);
    let after_scan = "MemoryContextDelete(buildstate.tmpCtx);";
    let spin = format!(
        "for (double end = planted_clock() + {percent:?} / 100 * (planted_clock() - planted_start); \
         planted_clock() < end;) {{}}"
    );
    repository.edit(file, after_scan, &format!("{spin}\n\t{after_scan}"));
}

pub fn add_dead_code(repository: &GitRepository) {
    let steps: String = (0..60)
        .map(|step| format!("\t*total = *total * 31 + {step};\n"))
        .collect();
    let unused = format!(
        "long never_read[1001];\nextern void never_called(volatile long *total);\n\
             void\nnever_called(volatile long *total)\n{{\n{steps}}}\n\ntypedef struct"
    );
    repository.edit(BUILD_FILE, "typedef struct", &unused);
}
