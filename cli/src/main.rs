//! The `isakit` binary.

fn main() -> std::process::ExitCode {
    isakit::main()
}
