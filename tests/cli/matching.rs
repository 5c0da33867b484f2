//! A protein never gets the embedding or the sequence of another whose id is like its own.

use crate::train::with_data;
use crate::{Folder, rows};

const SEQUENCES: [&str; 2] = ["AVILMFWGCPAVILMFWGCP", "DEKRHNQSTYDEKRHNQSTY"];

/// A model `m` of embeddings from files, and two unlike proteins with these ids in `two.faa` and `two.npy`.
fn with_two(ids: [&str; 2]) -> Folder {
    let folder = with_data();
    folder.run("embed data.faa -e model -o e.npy");
    folder.run("train data.faa -x e.npy -o m");
    folder.write("two.faa", format!(">{}\n{}\n>{}\n{}\n", ids[0], SEQUENCES[0], ids[1], SEQUENCES[1]));
    folder.run("embed two.faa -e model -o two.npy");
    folder
}

fn predictions(folder: &Folder, arguments: &str) -> Vec<String> {
    rows(&folder.run(&format!("predict m {arguments}"))).iter().map(|row| row["prediction"].into()).collect()
}

#[test]
fn two_domains_of_one_accession_stay_apart() {
    let folder = with_two(["sp|P1|A/1-20", "sp|P1|A/21-40"]);
    assert_eq!(predictions(&folder, "-x two.npy"), ["oily one", "charged"]);
    folder.write("others.faa", format!(">sp|P1|A/21-40\n{}\n>sp|P1|A/41-60\nMKV\n", SEQUENCES[1]));
    assert_eq!(predictions(&folder, "others.faa -x two.npy"), ["charged", ""]);

    folder.write("bare.csv", "id,kind\nP1,charged\n");
    folder.fails("eval m bare.csv -x two.npy", &["two different embeddings of P1"]);
    folder.fails("train bare.csv --sequences two.faa -e model -o other", &["two different sequences of P1"]);
    folder.fails("fuse fit two.npy e.npy --method concat -o fit", &["both match one of e.npy"]);
}

#[test]
fn a_repeated_id_keeps_its_own_row_or_is_refused_in_every_shard() {
    let folder = with_two(["P1", "P1"]);
    assert_eq!(predictions(&folder, "-x two.npy"), ["oily one", "charged"]);
    assert_eq!(predictions(&folder, "-x two.npy --shard 2/2"), ["charged"]);
    for shard in ["1/1", "1/2", "2/2"] {
        folder.fails(
            &format!("predict m two.faa -x two.npy --shard {shard}"),
            &["two different embeddings of P1"],
        );
        folder.fails(&format!("predict m two.faa -x e.npy --shard {shard}"), &["two different sequences"]);
    }
}
