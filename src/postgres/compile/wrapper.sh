# The body of a script that stands in for a compiler. The lines before it set PATH, `workspace`,
# `has_lld` and `is_substitute`, and define `compiler`, which runs the real one with our flags.

# The server's warnings and headers were chosen for another compiler, and this one may lack them.
if [ $is_substitute = yes ]; then
    for word; do
        shift
        case $word in
        -W[alp],*) set -- "$@" "$word" ;;
        -W*) ;;
        *) set -- "$@" "$word" ;;
        esac
    done
    set -- -idirafter "$workspace/tools/include" "$@"
fi

output=a.out source= previous= links=yes shared=no lto=no fat=no wanted=yes
read_words() {
    for word; do
        [ "$previous" = -o ] && output=$word
        case $word in
        # Meson and rustc put a long command line into a file.
        @*) read_words $(tr -d "\"'" <"${word#@}") ;;
        -c | -E | -S | -M | -MM) links=no ;;
        -shared) shared=yes ;;
        -flto*) lto=yes ;;
        -ffat-lto-objects) fat=yes ;;
        *.c | *.cc | *.cpp) source=$word ;;
        esac
        previous=$word
    done
}
set -f
read_words "$@"

if [ $links = no ]; then
    case $output:$source in
    *conftest* | *meson-private*) ;;
    *.o:?*)
        # An old object must not outlive a compile that has replaced its list of headers.
        rm -f "$output"
        printf '%s\t%s\n' "${source##*/}" "$*" >>"$workspace/journal"
        ;;
    esac
    compiler "$@"
    exit
fi

# Only the server and its modules are linked again, and of those not the ones that no build runs.
case $output in
/*) ;;
*) output=$PWD/$output ;;
esac
case $shared:${output#"$workspace"} in
*/conversion_procs/* | */libpq.so*) wanted=no ;;
# Cargo puts a hash into the name of a procedural macro, and none into that of an extension.
*/deps/lib*-*.so) wanted=no ;;
yes:* | */postgres) ;;
*) wanted=no ;;
esac

# Objects for gcc's link-time optimisation hold no code that lld can use, unless they are fat.
if [ $has_lld = no ] || [ $wanted = no ] || [ $lto$fat = yesno ]; then
    compiler "$@"
    exit
fi

record=$workspace/links/$(printf %s "$output" | cksum | tr ' ' -)
rm -f "$record.output"
compiler -B "$workspace/tools/linker" "$@" -fuse-ld=lld -Wl,--build-id \
    -Xlinker "--reproduce=$record.tar" || exit
printf %s "$output" >"$record.output"
