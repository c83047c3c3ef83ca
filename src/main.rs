fn main() -> std::process::ExitCode {
    spgbench::cli::main()
}
