//! Chores for developers, run as `cargo xtask NAME`.

mod options;

use std::process::ExitCode;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

fn main() -> ExitCode {
    let outcome = match Vec::from_iter(std::env::args().skip(1)).as_slice() {
        [task] if task == "options" => options::generate(),
        _ => Err("usage: cargo xtask options (needs root, and micromamba for releases missing from LAB_TOOLS)".into()),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("xtask: {error}");
            ExitCode::FAILURE
        }
    }
}
