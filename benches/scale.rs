//! `cargo bench -- [PODS]`: times `check` on a large cluster beside kubent, on the same file in one run.
//!
//! The cluster is the recorded shop, with its `search` Deployment copied at ten pods a copy.
//! It needs GNU time, and `kubent` on the PATH.

use std::error::Error;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use serde::Serialize;
use serde_json::Value;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const RUNS: usize = 3;

fn main() -> Result<()> {
    let pods = std::env::args().find_map(|argument| argument.parse().ok()).unwrap_or(30_000);
    let recording = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/recordings/shop-upgrade/cluster");
    let folder = tempfile::tempdir()?;
    let file = folder.path().join("objects.json");
    write_cluster(&recording, &file, pods)?;

    let (file_name, images) = (file.display().to_string(), recording.join("images").display().to_string());
    let mut out = std::io::stdout();
    writeln!(out, "{pods} pods, {} MB; the fastest of {RUNS} runs", file.metadata()?.len() / 1_000_000)?;
    let ours =
        measure(&[env!("CARGO_BIN_EXE_kube-rehearse"), "check", &file_name, &images, "--from=1.24", "--to=1.25"], 1)?;
    writeln!(out, "kube-rehearse  {:6.2} s  {:6.0} MB", ours.0, ours.1)?;
    let peer =
        measure(&["kubent", "--cluster=false", "--helm3=false", "--target-version=1.25.0", "-f", &file_name], 0)?;
    writeln!(out, "kubent         {:6.2} s  {:6.0} MB", peer.0, peer.1)?;
    Ok(writeln!(out, "ratio          {:6.1} x  {:6.1} x", peer.0 / ours.0, peer.1 / ours.1)?)
}

/// One List, indented as kubectl prints it.
fn write_cluster(recording: &Path, file: &Path, pods: usize) -> Result<()> {
    let list: Value =
        serde_json::from_reader(flate2::read::GzDecoder::new(File::open(recording.join("objects.json.gz"))?))?;
    let items = list["items"].as_array().ok_or("the recording is not a List")?;
    let printed = |item: &Value| -> Result<String> {
        let mut text = Vec::new();
        item.serialize(&mut serde_json::Serializer::with_formatter(
            &mut text,
            serde_json::ser::PrettyFormatter::with_indent(b"    "),
        ))?;
        Ok(String::from_utf8(text)?.replace('\n', "\n        "))
    };
    let mut out = BufWriter::new(File::create(file)?);
    write!(
        out,
        "{{\n    \"apiVersion\": \"v1\",\n    \"items\": [{}",
        items.iter().map(printed).collect::<Result<Vec<_>>>()?.join(",")
    )?;
    for (kind, each) in [("Deployment", 1), ("ReplicaSet", 1), ("Pod", 10)] {
        let is_model = |item: &&Value| {
            item["kind"] == kind && item["metadata"]["name"].as_str().is_some_and(|name| name.starts_with("search"))
        };
        let mut model = items.iter().find(is_model).ok_or("the recording lacks the search workload")?.clone();
        if kind == "Pod" {
            model["metadata"]["name"] = "search-REPLICA".into();
        }
        let model = printed(&model)?;
        for number in 0..pods / 10 * each {
            write!(
                out,
                ",\n        {}",
                model.replace("search", &format!("search{}", number / each)).replace("REPLICA", &number.to_string())
            )?;
        }
    }
    writeln!(out, "\n    ],\n    \"kind\": \"List\"\n}}")?;
    Ok(out.flush()?)
}

/// Seconds and peak megabytes.
fn measure(command: &[&str], expected_exit: i32) -> Result<(f64, f64)> {
    let mut best = (f64::INFINITY, 0.0);
    for _ in 0..RUNS {
        let run = Command::new("time").args(["-f", "%e %M"]).args(command).stdout(Stdio::null()).output()?;
        let log = String::from_utf8_lossy(&run.stderr);
        let figures = log
            .lines()
            .last()
            .and_then(|line| line.split_once(' '))
            .filter(|_| run.status.code() == Some(expected_exit));
        let (seconds, kilobytes) = figures.ok_or_else(|| format!("{} failed: {log}", command[0]))?;
        if seconds.parse::<f64>()? < best.0 {
            best = (seconds.parse()?, kilobytes.parse::<f64>()? / 1000.0);
        }
    }
    Ok(best)
}
