//! `fuse` and `mi`, on small tables.

use protlens::random::seeded;
use protlens::tensor::Tensor;

use crate::embed::with_model;
use crate::{Folder, rows};

/// A line for each of 60 proteins.
fn lines(width: usize, id: fn(usize) -> String) -> Vec<String> {
    let values = Tensor::<f32>::uniform([60, width], 1.0, &mut seeded(width as u64));
    (0..60)
        .map(|i| {
            format!("{}{}\n", id(i), String::from_iter(values.row(i).iter().map(|x| format!("\t{x:?}"))))
        })
        .collect()
}

fn plain(i: usize) -> String {
    format!("P{i}")
}

fn with_sources() -> Folder {
    let folder = Folder::new();
    folder.write("a.tsv", lines(4, plain).concat());
    folder.write("b.tsv", lines(6, plain).concat());
    folder
}

#[test]
fn shuffled_sharded_and_renamed_rows_give_the_same_result() {
    let folder = with_sources();
    let mut shuffled = lines(6, |i| format!("sp|P{i}|NAME"));
    shuffled.reverse();
    shuffled.extend([shuffled[0].clone(), shuffled[1].replace("P58", "Q1")]);
    std::fs::create_dir(folder.path("shards")).unwrap();
    folder.write("shards/1.tsv", shuffled[..25].concat());
    folder.write("shards/2.csv", shuffled[25..].concat().replace('\t', ","));
    folder.write("shards/notes.md", "not a shard");

    let (table, messages) = folder.exits(0, "mi a.tsv shards");
    assert_eq!(table.replace("shards", "b.tsv"), folder.run("mi a.tsv b.tsv"));
    assert!(
        messages.contains("lacks, left out: 1 (sp|Q1|NAME)")
            && messages.contains("used once: 1 (sp|P59|NAME)"),
        "{messages}"
    );
    for method in ["concat", "pad-average", "interp-average", "svd --dim 3", "one-to-n --dim 3 --steps 5"] {
        folder.run(&format!("fuse fit a.tsv b.tsv --method {method} -o plain"));
        folder.run(&format!("fuse fit a.tsv shards --method {method} -o joined"));
        assert_eq!(
            folder.run("fuse apply joined a.tsv shards/2.csv,shards/1.tsv"),
            folder.run("fuse apply plain a.tsv b.tsv")
        );
    }
}

#[test]
fn shards_without_ids_follow_their_numbers() {
    let folder = Folder::new();
    let [a, b] = [4, 6].map(|width| lines(width, |_| "0.5".into()));
    std::fs::create_dir(folder.path("b")).unwrap();
    b.chunks(5).enumerate().for_each(|(i, part)| folder.write(&format!("b/part{i}.txt"), part.concat()));
    folder.write("a.tsv", a.concat());
    folder.write("b.tsv", b.concat());
    assert_eq!(folder.run("mi a.tsv b"), folder.run("mi a.tsv b.tsv").replace("b.tsv", "b"));
}

#[test]
fn sources_that_cannot_be_matched_are_refused() {
    let folder = with_sources();
    folder.write("other.tsv", lines(6, |i| format!("Q{i}")).concat());
    folder.fails("mi a.tsv other.tsv", &["no id is in every source", "other.tsv starts with Q0"]);
    folder.write("twice.tsv", lines(6, |i| plain(i % 59)).concat());
    folder.fails("mi a.tsv twice.tsv", &["two different embeddings of P0"]);
    folder.write("bare.tsv", lines(6, |_| "0.5".into()).concat());
    folder.fails("mi a.tsv bare.tsv", &["bare.tsv has none"]);
    folder.write("short.tsv", lines(4, |_| "0.5".into())[..50].concat());
    folder.fails("mi short.tsv bare.tsv", &["50 rows", "no ids"]);
    folder.fails("mi a.tsv a.tsv,b.tsv", &["not shards of one source"]);
    folder.fails("mi a.tsv", &["two sources"]);
    folder.fails("mi a.tsv b.tsv -o b.tsv", &["also an input"]);
}

#[test]
fn a_fit_names_what_is_wrong_with_its_sources_or_its_dimension() {
    let folder = with_sources();
    let (_, messages) = folder.exits(0, "fuse fit a.tsv b.tsv --method svd --dim 50 -o svd");
    assert!(messages.contains("above the rank") && messages.contains("has 10 dimensions"), "{messages}");
    assert_eq!(rows(&folder.run("fuse apply svd a.tsv b.tsv --dim 2"))[0].len(), 3);
    folder.fails("fuse apply svd b.tsv a.tsv", &["b.tsv is 6 wide", "same order"]);
    folder.write("c.tsv", lines(4, plain).concat());
    folder.run("fuse fit a.tsv c.tsv --method concat -o equal");
    folder.fails("fuse apply equal c.tsv a.tsv", &["c.tsv had another place"]);
    folder.write("zeros.tsv", String::from_iter((0..60).map(|i| format!("P{i}\t0.0\t0.0\n"))));
    folder.fails(
        "fuse fit a.tsv zeros.tsv --method concat -o x",
        &["all zeros in a source, such as zeros.tsv"],
    );
    folder.fails("fuse apply svd a.tsv", &["fitted on 2 sources"]);
    folder.fails("fuse fit a.tsv b.tsv --method concat --dim 3 -o x", &["only svd and one-to-n"]);
    folder.fails("fuse fit a.tsv b.tsv --method one-to-n --dim 11 -o x", &["10 columns"]);
    folder.fails("signal predict example.faa --model svd", &["a fusion model"]);
    folder.write("nan.tsv", lines(6, plain)[..59].concat() + "P59\t1\t2.5\tinf\t4\t5\t6\n");
    folder
        .fails("fuse fit a.tsv nan.tsv --method concat -o x", &["nan.tsv: embedding P59", "NaN or infinity"]);
}

#[test]
fn a_zero_row_is_named_and_every_table_is_written() {
    let folder = with_sources();
    folder.write("zero.tsv", lines(6, plain)[..59].concat() + "P59\t0\t0\t0\t0\t0\t0\n");
    let (table, messages) =
        folder.exits(0, "mi a.tsv zero.tsv --angles an.tsv --correlations co.tsv --normality no.tsv");
    assert!(
        rows(&table)[0]["n"] == "59" && messages.contains("all zeros in a source, left out: 1 (P59)"),
        "{messages}"
    );
    assert_eq!(["an.tsv", "co.tsv", "no.tsv"].map(|name| rows(&folder.read(name)).len()), [1, 10, 10]);
    folder.run("fuse fit a.tsv zero.tsv --method one-to-n --steps 7 --loss loss.tsv -o fit");
    assert_eq!(
        (rows(&folder.read("loss.tsv")).len(), rows(&folder.run("fuse apply fit a.tsv zero.tsv")).len()),
        (8, 60)
    );
}

#[test]
fn each_layer_of_our_files_is_a_source_that_a_fit_remembers() {
    let folder = with_model();
    folder.run("embed example.faa -e model@1,2 -o both.h5");
    folder.run("embed example.faa -e model@2,1 -o swapped.npz");
    let table = folder.run("mi both.h5 --dim 2");
    assert_eq!((rows(&table)[0]["a"], rows(&table)[0]["b"]), ("both.h5@1", "both.h5@2"));
    folder.run("fuse fit both.h5 --method pad-average -o fit");
    folder.fails("fuse apply fit swapped.npz", &["swapped.npz@2 comes from another model, layer"]);
}
