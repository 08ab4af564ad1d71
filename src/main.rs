//! The `kube-rehearse` command.

/// Decoding a large cluster is mostly small allocations, on several threads.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    kube_rehearse::cli_main()
}
