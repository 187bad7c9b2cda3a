//! Every command of chainsim, with one more protocol.

mod protocol;

fn main() -> std::process::ExitCode {
    chainsim_cli::main(&chainsim::Registry::default().with_protocol::<protocol::Streamlet>())
}
