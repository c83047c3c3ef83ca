//! Formats that we know and do not read, each with the way to one that we do.

/// A text near the start of a file, and what it shows the file to be.
const MARKS: [(&str, &str); 9] = [
    (
        "speedscope.app/file-format",
        "a file of speedscope's; have its recorder write folded stacks, as `py-spy record \
         --format raw` does",
    ),
    (
        "\"preprocessedProfileVersion\"",
        "a file of samply or the Firefox Profiler; record with `perf record -g`, and pass the \
         output of `perf script`",
    ),
    (
        "\"callFrame\"",
        "a CPU profile of Chrome's; convert it with FlameGraph's stackcollapse-chrome-tracing.py",
    ),
    (
        "<trace-query-result>",
        "an export of Instruments; convert it with `inferno-collapse-xctrace`",
    ),
    (
        "Function Stack,CPU Time",
        "an export of VTune's; convert it with `inferno-collapse-vtune`",
    ),
    (
        "Level,Function Name,",
        "an export of Visual Studio's profiler; convert it with `inferno-collapse-vsprof`",
    ),
    (
        "\n@[\n",
        "output of bpftrace; convert it with FlameGraph's stackcollapse-bpftrace.pl",
    ),
    (
        "\n#0  0x",
        "backtraces of gdb's; convert them with FlameGraph's stackcollapse-gdb.pl",
    ),
    (
        "Flame graph stack visualization",
        "a flamegraph; pass the folded stacks that it was drawn from",
    ),
];

/// `head` is the start of a file that holds no profile that we can read.
pub fn recognise(head: &str) -> Option<&'static str> {
    let found = MARKS.iter().find(|(mark, _)| head.contains(mark));
    found.map(|(_, what)| *what)
}
