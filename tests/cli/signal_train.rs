//! `signal train`, `crossval` and `eval`, on made-up N-termini that follow a simple rule.

use protlens::random::seeded;
use rand::RngExt;

use crate::common::fixture;
use crate::embed::with_model;
use crate::explain::conserved;
use crate::{Folder, rows};

/// Records of 40 residues. A peptide is a run of leucines that ends in `AQA`.
pub(crate) fn labelled(count: usize) -> String {
    let mut random = seeded(5);
    let record = |i: usize| {
        let mut residues: Vec<u8> = (0..40).map(|_| b"DEKRNSTGP"[random.random_range(0..9)]).collect();
        let (mut labels, site) = (vec![b'I'; 40], random.random_range(15..25));
        let class = if i.is_multiple_of(2) { "SP" } else { "NO_SP" };
        if class == "SP" {
            residues[site - 13..site].copy_from_slice(b"LLLLLLLLLLAQA");
            labels[..site].fill(b'S');
        }
        let [residues, labels] = [residues, labels].map(|line| String::from_utf8(line).unwrap());
        format!(">p{i}|NEGATIVE|{class}|{}\n{residues}\n{labels}\n", i % 3)
    };
    (0..count).map(record).collect()
}

fn with_records(count: usize) -> Folder {
    let folder = Folder::new();
    folder.write("labelled.fasta", labelled(count));
    folder
}

#[test]
fn a_trained_model_learns_the_rule_and_reads_no_further_than_its_records() {
    let folder = with_records(256);
    // One long record must not open the positions that were padding in all the others.
    folder.write("long.fasta", format!(">long|NEGATIVE|NO_SP\n{}\n{}\n", "K".repeat(90), "I".repeat(90)));
    folder.run("signal train labelled.fasta long.fasta -o model.gz --epochs 12");
    std::fs::rename(folder.path("model.gz"), folder.path("model")).unwrap();
    let scores = folder.run("signal eval labelled.fasta --model model");
    for figure in ["mcc1", "mcc2", "site_precision", "site_recall"] {
        assert!(rows(&scores)[0][figure].parse::<f64>().unwrap() > 0.95, "{scores}");
    }
    let start = "MKRDELLLLLLLLLLAQADEKRNSTGPDEKRNSTGPDEKR";
    folder.write("long.faa", format!(">a\n{start}\n>b\n{start}LLLLLLLLLLAQAWWWWWWWWWWWWWWWW\n"));
    let table = folder.run("signal predict long.faa --model model");
    let [a, b] = &rows(&table)[..] else { panic!("{table}") };
    assert_eq!((a["prediction"], a["cleavage_site"]), ("SP", "18"));
    assert_eq!((a["probability"], a["site_probability"]), (b["probability"], b["site_probability"]));
    folder.fails("signal predict long.faa --model model -k euk", &["no proteins of kingdom euk"]);
}

#[test]
fn the_seed_alone_decides_the_model() {
    let folder = with_records(100);
    for (name, options) in [("a", "-t 1"), ("b", "-t 3"), ("c", "--seed 1")] {
        folder.run(&format!("signal train labelled.fasta -o {name} --epochs 1 {options}"));
    }
    assert!(folder.bytes("a") == folder.bytes("b") && folder.bytes("a") != folder.bytes("c"));
}

#[test]
fn deepsigs_detector_gives_no_type_or_site_and_ignores_unseen_positions() {
    let folder = with_records(128);
    folder.run("signal train labelled.fasta -o model --arch deepsig --epochs 6");
    let scores = folder.run("signal eval labelled.fasta --model model");
    assert!(
        rows(&scores)[0]["mcc1"].parse::<f64>().unwrap() > 0.9 && rows(&scores)[0]["site_recall"].is_empty(),
        "{scores}"
    );
    let table = folder.run("signal predict example.faa --model model -k gramn --relevance r.tsv");
    assert!(
        rows(&table)
            .iter()
            .all(|row| ["SP", "TM", "OTHER"].contains(&row["prediction"]) && row["cleavage_site"].is_empty())
    );
    assert_eq!(rows(&folder.read("r.tsv")).len(), 40 * rows(&table).len());
    folder.fails("signal predict example.faa --model model --format gff3", &["no cleavage site"]);
}

#[test]
fn crossval_predicts_each_record_once_for_each_model_that_never_saw_it() {
    let folder = with_records(60);
    let plain = folder.run("signal crossval labelled.fasta --epochs 1");
    let mut ids: Vec<usize> = rows(&plain).iter().map(|row| row["id"][1..].parse().unwrap()).collect();
    ids.sort();
    assert_eq!(ids, Vec::from_iter(0..60));

    let nested = folder.run("signal crossval labelled.fasta --epochs 1 --nested --scores scores.tsv");
    assert_eq!(rows(&nested).len(), 120);
    for row in rows(&nested) {
        assert!(row["model"].starts_with(&format!("test{}_", row["id"][1..].parse::<usize>().unwrap() % 3)));
    }
    assert_eq!(rows(&folder.read("scores.tsv"))[0]["n"], "30");
}

#[test]
fn bad_labels_and_bad_models_are_named() {
    let folder = with_records(4);
    let cases = [
        (">a\nMKT\nIII\n", ">ID|KINGDOM|TYPE"),
        (">a|PLANTS|SP|0\nMKT\nSSO\n", "\"PLANTS\" is not EUKARYA"),
        (">a|EUKARYA|SP|0\nMKT\nOOO\n", "disagrees"),
        (">a|EUKARYA|SP|0 with words\nMKT\nSSOOO\n", "3 residues and 5 labels"),
        (">a|EUKARYA|NO_SP|0\nMKT\nOSS\n", "disagrees"),
        (">a|EUKARYA|TAT|0\nMKT\nTTO\n", "eukaryotes"),
    ];
    for (record, cause) in cases {
        folder.write("bad.fasta", labelled(1) + record);
        folder.fails("signal train bad.fasta -o model", &["bad.fasta: line 4", cause]);
    }
    folder.write("bad.fasta", labelled(1));
    folder.fails("signal train bad.fasta -o model", &["with and without"]);
    folder.fails("signal predict labelled.fasta", &["residue labels"]);
    folder.fails("signal predict example.faa --model example.faa", &["not a protlens model"]);

    folder.run("signal train labelled.fasta -o model --epochs 1");
    let mut model = folder.bytes("model");
    let version = model.windows(9).position(|bytes| bytes == br#"format\":"#).unwrap() + 9;
    model[version] = b'9';
    folder.write("model", &model);
    folder.fails("signal predict example.faa --model model", &["format 9 is newer"]);
}

#[test]
fn an_accurate_model_predicts_and_explains_with_its_own_language_model_only() {
    let folder = with_model();
    folder.write("labelled.fasta", labelled(256));
    folder.run("signal train labelled.fasta -o accurate --arch accurate -e model@1,2 --epochs 12");
    let scores = folder.run("signal eval labelled.fasta --model accurate");
    assert!(rows(&scores)[0]["site_recall"].parse::<f64>().unwrap() > 0.95, "{scores}");

    folder.write("new.faa", ">a\nMKRDELLLLLLLLLLAQADEKRNSTGPDEKRNSTGPDEKR\n>b\nMKRDELLLLLLLLLLAQADXK\n>c\nMKRDEDEKRNSTGPDEKRNSTGPDEKR\n");
    let calls = folder.run("signal predict new.faa --model accurate -t 1");
    assert_eq!(Vec::from_iter(rows(&calls).iter().map(|row| row["cleavage_site"])), ["18", "18", ""]);
    assert_eq!(
        folder.run("signal predict new.faa --model accurate --accurate -t 3 --relevance r.tsv"),
        calls
    );
    assert_eq!(conserved(&folder.read("r.tsv"), "relevance", &["bias", "lost"]), 3);

    let other = fixture("embedders/tape");
    folder.fails(
        &format!("signal predict new.faa --model accurate -e {}", other.display()),
        &["other weights"],
    );
    folder.fails("signal predict new.faa -e model", &["add --accurate"]);
}

#[test]
fn distilling_gives_a_fast_model_that_follows_the_unlabelled_proteins() {
    let folder = with_model();
    folder.write("labelled.fasta", labelled(60));
    for (name, pool) in [("a", "example.faa -t 1"), ("b", "example.faa -t 3"), ("c", "one.faa")] {
        folder.write("one.faa", ">a\nMKRDELLLLLLLLLLAQADEKRNSTGPDEKRNSTGPDEKR\n");
        folder.run(&format!("signal train labelled.fasta -o {name} -e model --epochs 2 --unlabelled {pool}"));
    }
    assert!(folder.bytes("a") == folder.bytes("b") && folder.bytes("a") != folder.bytes("c"));
    folder.fails("signal predict example.faa --model a --accurate", &["--arch accurate"]);
    assert_eq!(
        rows(&folder.run("signal crossval labelled.fasta -e model --epochs 1 --unlabelled example.faa"))
            .len(),
        60
    );
}
