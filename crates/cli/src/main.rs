//! The `chainsim` command.

fn main() -> std::process::ExitCode {
    chainsim_cli::main(&chainsim::Registry::default())
}
