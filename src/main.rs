//! The `kube-rehearse` command.

fn main() -> std::process::ExitCode {
    kube_rehearse::cli_main()
}
