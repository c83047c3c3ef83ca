fn main() -> std::process::ExitCode {
    spgbench::main()
}
