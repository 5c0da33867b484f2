//! `deepsig`, as Bakta 1.9.4 checks, calls and parses it.

use std::process::Command;

use serde_json::Value;

use crate::common::{fixture, proteins};
use crate::{Folder, rows};

#[cfg(unix)]
#[test]
fn under_deepsigs_name_it_serves_bakta() {
    let folder = Folder::new();
    std::os::unix::fs::symlink(assert_cmd::cargo::cargo_bin!("protlens"), folder.path("deepsig")).unwrap();
    let run = |arguments: &str| {
        let output = Command::new(folder.path("deepsig"))
            .current_dir(folder.path(""))
            .args(arguments.split(' '))
            .output()
            .unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    let version = run("--version");
    assert!(
        version.trim_start_matches(|c: char| !c.is_ascii_digit()).starts_with("1.2.5,")
            && version.contains("protlens")
    );

    run("--fasta example.faa --organism gramn --outf out.gff3 --outfmt gff3 --threads 2");
    let (gff3, calls) = (folder.read("out.gff3"), folder.run("signal predict example.faa -k gramn"));
    let mut lines = gff3.lines().map(|line| <[&str; 9]>::try_from(Vec::from_iter(line.split('\t'))).unwrap());
    for (row, protein) in rows(&calls).iter().zip(proteins(fixture("example.faa"))) {
        let site = row["cleavage_site"].parse().unwrap_or(0_usize);
        if site > 0 {
            let line = lines.next().unwrap();
            assert_eq!(line[..5], [row["id"], "protlens", "Signal peptide", "1", row["cleavage_site"]]);
            assert!((0.5..=1.0).contains(&line[5].parse::<f64>().unwrap()));
        }
        let [start, end] = [site + 1, protein.sequence.len()].map(|position| position.to_string());
        assert_eq!(
            lines.next().unwrap(),
            [row["id"], "protlens", "Chain", &start, &end, ".", ".", ".", "evidence=ECO:0000256"]
        );
    }
    assert_eq!(lines.next(), None);
}

#[test]
fn its_json_has_a_signal_and_a_chain_or_nothing() {
    let folder = Folder::new();
    let json: Vec<Value> =
        serde_json::from_str(&folder.run("deepsig -f example.faa -o - -k euk -m json -t 1")).unwrap();
    let (first, features) = (&json[0], &json[0]["features"]);
    assert_eq!(
        [&first["accession"], &features[0]["type"], &features[1]["type"]],
        ["sp|P02662|CASA1_BOVIN", "SIGNAL", "CHAIN"]
    );
    assert_eq!([&features[0]["begin"], &features[0]["end"], &features[1]["begin"]], [1, 15, 16]);
    assert_eq!(features[1]["end"], first["sequence"]["sequence"].as_str().unwrap().len());
    assert_eq!(json[11]["features"], Value::Array(Vec::new()));
}
