# Runs the command line $1, and on SIGTERM ends all that it has started. The kernel sends that
# signal if spgbench is killed, but only to this shell, and make passes it only to its own children.

kill_build() {
    # A compiler that is killed cannot remove its own files. TMPDIR is the build's alone.
    rm -rf "${TMPDIR:?}"
    kill -s KILL 0
}

end_build() {
    trap '' TERM
    # This signal comes first, so that ninja ends its compilers, which have groups of their own.
    kill -s TERM 0
    (sleep 2; kill_build) &
    [ -n "$build" ] && wait "$build"
    kill_build
}

trap end_build TERM
sh -c "$1" &
build=$!
wait "$build"
