# Runs the command line $1, and on SIGTERM ends all that it has started. The kernel sends that
# signal if spgbench is killed, but only to this shell, and make passes it only to its own children.

end_build() {
    trap '' TERM
    # This signal comes first, so that ninja ends its compilers, which have groups of their own.
    kill -s TERM 0
    (sleep 2; kill -s KILL 0) &
    [ -n "$build" ] && wait "$build"
    kill -s KILL 0
}

trap end_build TERM
sh -c "$1" &
build=$!
wait "$build"
