//! `train`, `predict`, `eval` and `info`, with the tiny ESM-2 and small tables.

use protlens::random::seeded;
use rand::RngExt;

use crate::embed::with_model;
use crate::{Folder, rows};

/// An id, a sequence, a class that its composition gives away, and its share of lysine.
fn proteins() -> Vec<(String, String, &'static str, f32)> {
    let mut random = seeded(4);
    let protein = |i: usize| {
        let (class, residues) = [("oily one", b"AVILMFWGCP"), ("charged", b"DEKRHNQSTY")][i % 2];
        let sequence = String::from_iter((0..60).map(|_| char::from(residues[random.random_range(0..10)])));
        let lysine = sequence.matches('K').count() as f32 / 60.0;
        (format!("P{i}"), sequence, class, lysine)
    };
    (0..60).map(protein).collect()
}

pub(crate) fn with_data() -> Folder {
    let (folder, proteins) = (with_model(), proteins());
    let fasta = proteins.iter().map(|(id, sequence, class, _)| format!(">{id} kind={class}\n{sequence}\n"));
    folder.write("data.faa", String::from_iter(fasta));
    let table =
        proteins.iter().map(|(id, sequence, class, lysine)| format!("{id},{class},{lysine},{sequence}\n"));
    folder.write("data.csv", format!("id,kind,lysine,sequence\n{}", String::from_iter(table)));
    folder
}

#[test]
fn fasta_tables_the_cache_and_threads_all_give_one_model() {
    let folder = with_data();
    let summary = folder.exits(0, "train data.faa -e model -o first").1;
    assert!(
        summary.contains("2 classes on 60 proteins") && summary.contains("no close relative"),
        "{summary}"
    );
    let labels = proteins().into_iter().map(|(id, _, class, _)| format!("{id};\"{class}\"\r\n"));
    folder.write("labels.csv", format!("\u{feff}Entry;kind\r\n{}", String::from_iter(labels)));
    for data in
        ["data.faa", "data.faa --no-cache -t 1", "data.csv --label KIND", "labels.csv --sequences data.faa"]
    {
        folder.run(&format!("train {data} -e model -o again"));
        assert!(folder.bytes("first") == folder.bytes("again"), "{data}");
    }
}

#[test]
fn predict_gives_every_record_a_row() {
    let folder = with_data();
    folder.run("train data.faa -e model -o m");
    let reversed = String::from_iter(proteins()[0].1.chars().rev());
    folder.write("new.faa", format!(">copy\n{}\n>empty\n>copy\n{reversed}\n", proteins()[3].1));
    let table = folder.run("predict m new.faa --top 9");
    let table = rows(&table);
    let cells = |column: &str| Vec::from_iter(table.iter().map(|row| row[column]));
    assert_eq!(cells("prediction"), ["charged", "", "oily one"]);
    assert_eq!(cells("prediction_2"), ["oily one", "", "charged"]);
    assert_eq!(
        (table[0]["nearest"], table[0]["similarity"], table[1]["note"]),
        ("P3", "1.0", "no sequence or no embedding")
    );
    assert!(table[0]["confidence"].parse::<f32>().unwrap() > 0.9 && table[2]["note"].contains("repeated id"));
}

#[test]
fn eval_counts_training_proteins_and_unknown_classes() {
    let folder = with_data();
    folder.run("train data.faa -e model -o m");
    folder.write(
        "test.faa",
        format!(">renamed kind=charged\n{}\n>b kind=new\nDEKRDEKRHH\n>c kind=NA\nMKV\n", proteins()[1].1),
    );
    let (table, messages) =
        folder.exits(0, "eval m test.faa --per-class classes.tsv --confusions confusions.tsv");
    let row = &rows(&table)[0];
    assert_eq!([row["n"], row["accuracy"], row["top5"], row["in_training"]], ["2", "0.5", "0.5", "1"]);
    assert!(
        ["figures: 1 (renamed)", "as wrong: 1 (b: new)", "left out: 1 (c)"]
            .iter()
            .all(|part| messages.contains(part)),
        "{messages}"
    );
    assert!(folder.read("classes.tsv").contains("test.faa\tcharged\t1\t2\t0.5\t1.0\t0.6667\n"));
    assert!(folder.read("confusions.tsv").contains("test.faa\tnew\tcharged\t1\n"));
}

#[test]
fn other_tools_embeddings_train_a_regression() {
    let folder = with_data();
    let counts = |sequence: &str| {
        String::from_iter(
            "KDEAVL".chars().map(|residue| format!("\t{}.0", sequence.matches(residue).count())),
        )
    };
    folder.write(
        "x.tsv",
        String::from_iter(
            proteins().iter().rev().map(|(id, sequence, ..)| format!("{id}{}\n", counts(sequence))),
        ),
    );
    for head in ["ridge", "neighbours"] {
        folder.run(&format!("train data.csv --label lysine -x x.tsv --task numbers --head {head} -o m"));
        let table = folder.run("eval m data.csv -x x.tsv");
        assert!(rows(&table)[0]["rmse"].parse::<f32>().unwrap() < 0.02, "{table}");
    }
    assert_eq!(rows(&folder.run("predict m -x x.tsv")).len(), 60);
    folder.fails("predict m data.faa", &["x.tsv", "with -x"]);
    folder.write("twice.faa", ">P1\nMKV\n>P1\nMKL\n");
    folder.fails("predict m twice.faa -x x.tsv", &["two different sequences are called P1"]);
}

#[test]
fn a_model_follows_its_embedder_and_refuses_another() {
    let folder = with_data();
    folder.run("train data.faa -e model@1 -o m");
    let before = folder.run("predict m data.faa");
    std::fs::rename(folder.path("model"), folder.path("moved")).unwrap();
    folder.fails("predict m data.faa", &["model"]);
    assert_eq!(folder.run("predict m data.faa -e moved"), before);
    let mut weights = folder.bytes("moved/model.safetensors");
    let middle = weights.len() / 8 * 4;
    weights[middle] ^= 1;
    folder.write("moved/model.safetensors", weights);
    folder.fails("predict m data.faa -e moved", &["another model"]);
}

#[test]
fn r_pandas_and_ncbi_spellings_give_one_model() {
    let folder = with_model();
    let lines = |line: fn(&str, &str, usize) -> String| {
        String::from_iter(
            proteins().iter().enumerate().map(|(i, (id, sequence, ..))| line(id, sequence, i % 2)),
        )
    };
    folder.write("plain.faa", lines(|id, sequence, label| format!(">{id} label={label}\n{sequence}\n")));
    folder.write(
        "ncbi.faa",
        lines(|id, sequence, label| format!(">{id} [gene=a b] [label={label}]\n{sequence}\n")),
    );
    folder.write(
        "r.tsv",
        format!("seq\tlabel\n{}", lines(|id, sequence, label| format!("{id}\t{sequence}\t{label}\n"))),
    );
    folder.write(
        "pandas.csv",
        format!(
            ",seq,label\n{}Q,nan,1.0\n",
            lines(|id, sequence, label| format!("{id},{sequence},{label}.0\n"))
        ),
    );
    let models = ["plain.faa", "ncbi.faa", "r.tsv", "pandas.csv"].map(|data| {
        folder.run(&format!("train {data} -e model@1 -o m"));
        folder.bytes("m")
    });
    assert!(models.iter().all(|model| *model == models[0]));
}

#[test]
fn a_test_set_adds_no_class_and_its_copies_are_reported() {
    let folder = with_data();
    let test =
        format!(">copy kind=charged set=test\n{}\n>other kind=new set=test\nMKVLDE\n", proteins()[1].1);
    folder.write("sets.faa", folder.read("data.faa").replace(" kind", " set=train kind") + &test);
    let summary = folder.exits(0, "train sets.faa -e model@1 -o m").1;
    assert!(
        ["2 classes", "accuracy 0.500", "but 1 of those"].iter().all(|part| summary.contains(part)),
        "{summary}"
    );
}

#[test]
fn both_forms_of_an_accent_are_one_label() {
    let folder = with_data();
    let accented =
        folder.read("data.faa").replacen("charged", "charge\u{301}", 5).replace("charged", "charg\u{e9}");
    folder.write("accents.faa", accented);
    assert!(folder.exits(0, "train accents.faa -e model@1 -o m").1.contains("2 classes"));
}

#[test]
fn odd_labels_are_reported() {
    let folder = with_data();
    let extra = format!(">twin kind=Charged\n{}\n>both kind=oily;charged\nMKVLDE\n", proteins()[0].1);
    folder.write("odd.faa", folder.read("data.faa") + &extra);
    let messages = folder.exits(0, "train odd.faa -e model@1 -o m").1;
    for part in ["one class: 1 (both)", "another label, all kept: 1 (twin)", "\"Charged\" and \"charged\""] {
        assert!(messages.contains(part), "{messages}");
    }
}

#[test]
fn unclear_labels_are_refused_with_the_cause() {
    let folder = with_data();
    folder.write("one.faa", folder.read("data.faa").replace("oily one", "charged"));
    folder.write("thousands.csv", "label;sequence\n500;MKV\n2,860;MKL\n");
    folder.write("dna.csv", format!("label,sequence\na,{}\n", "ACGT".repeat(30)));
    folder.write("latin.csv", b"label,sequence\nclass\xe9,MKV\n");
    folder.write("few.csv", "label,sequence\na,MKV\nb,MKL\n");
    for (data, cause) in [
        ("data.csv", "kind, lysine"),
        ("data.csv --label colour", "no field \"colour\""),
        ("data.csv --label kind --task numbers", "is not a number"),
        ("data.csv --label lysine --task numbers --groups kind", "at least 5 groups"),
        ("one.faa", "every training protein"),
        ("few.csv", "at least 10"),
        ("thousands.csv", "in 2,860 the comma"),
        ("dna.csv", "DNA or RNA"),
        ("latin.csv", "not UTF-8"),
    ] {
        folder.fails(&format!("train {data} -e model -o m"), &[cause]);
        assert!(!folder.path("m").exists());
    }
}

#[test]
fn info_describes_models_and_the_cache_keeps_to_its_cap() {
    let folder = with_data();
    let logs = || std::fs::read_dir(folder.path("cache")).unwrap().count();
    folder.run("train data.faa -e model@2 -o m");
    let description = folder.run("info m");
    assert!(
        description.contains("source\tmodel@2, 16 wide\n") && description.contains("class\toily one\n"),
        "{description}"
    );
    assert!(folder.run("info").contains("cache_cap_gb\t10.000\n") && logs() == 1);
    folder.command("train data.faa -e model@1 -o m").env("PROTLENS_CACHE_GB", "0").assert().success();
    assert_eq!(logs(), 0);
}

#[test]
fn a_failed_formula_is_no_class_and_a_workbook_is_named() {
    let folder = with_data();
    folder.write("excel.csv", folder.read("data.csv").replacen("charged", "#REF!", 3));
    assert!(
        folder.exits(0, "train excel.csv --label kind -e model -o m").1.contains("2 classes on 57 proteins")
    );
    folder.write("book.xlsx", b"PK\x03\x04\x14\0");
    folder.fails("train book.xlsx -e model -o m", &["save the sheet as CSV"]);
}
