//! `explain`, and the reports.

use std::collections::HashMap;

use crate::train::with_data;
use crate::{Folder, rows};

type Row<'a> = HashMap<&'a str, &'a str>;

fn number(row: &Row<'_>, column: &str) -> f64 {
    row[column].parse().unwrap_or_default()
}

/// Checks that each protein's `parts` and `totals` add up to its score, and returns the number of proteins.
#[track_caller]
pub(crate) fn conserved(table: &str, parts: &str, totals: &[&str]) -> usize {
    let table = rows(table);
    let check = |own: &&[Row<'_>]| {
        let sum: f64 = own
            .iter()
            .map(|row| number(row, parts))
            .chain(totals.iter().map(|total| number(&own[0], total)))
            .sum();
        assert!((sum - number(&own[0], "score")).abs() < 1e-3, "{sum} in {:?}", own[0]);
    };
    table.chunk_by(|a, b| a["id"] == b["id"]).inspect(check).count()
}

fn with_new() -> Folder {
    let folder = with_data();
    folder.write(
        "new.faa",
        ">P0\nAVILMFWGCPAVILMFWGCPAVILMFWGCPAVILMFWGCPAVIL\n>P1\nDEKRDEKRHHNQSTYDEKR\n>empty\n>P2\nL\n",
    );
    folder
}

#[test]
fn relevance_adds_up_through_every_head_and_fusion() {
    let folder = with_new();
    folder.run("embed data.faa -e model@2 -o other.h5");
    let heads = ["neighbours", "mlp", "attention", "transformer", "dme", "cdme"].map(|head| match head {
        "neighbours" => format!("--head {head}"),
        _ => format!("--head {head} --width 8 --epochs 3"),
    });
    let fusions = ["concat", "pad-average", "interp-average", "svd --dim 5", "one-to-n --dim 5"]
        .map(|fusion| format!("--fuse {fusion} -x other.h5"));
    for options in heads
        .iter()
        .chain(&fusions)
        .map(|options| format!("--label kind {options}"))
        .chain(["--label lysine --task numbers".into()])
    {
        let external = if options.contains("-x") { "-x other.h5" } else { "" };
        folder.run(&format!("train data.csv --valid data.csv -e model@1,2 {options} -o m"));
        let table = folder.run(&format!("explain m new.faa {external} --shares shares.tsv"));
        assert_eq!(conserved(&table, "relevance", &["bias", "lost", "external"]), 4, "{options}");
        assert_eq!(conserved(&folder.read("shares.tsv"), "share", &["bias", "lost"]), 3, "{options}");
        assert_eq!(rows(&table).len(), 44 + 19 + 1 + 1, "{options}");
        assert_eq!(number(&rows(&table)[0], "external") != 0.0, !external.is_empty(), "{options}");
    }
}

#[test]
fn the_class_is_the_predicted_one_or_the_one_asked_for() {
    let folder = with_new();
    folder.run("train data.faa -e model@1,2 -o m");
    let (own, other) =
        (folder.run("explain m new.faa -t 1"), folder.run("explain m new.faa --class charged"));
    assert_eq!(own, folder.run("explain m new.faa -t 3"));
    for (own, other) in rows(&own).iter().zip(&rows(&other)).filter(|pair| pair.0["id"] == "P0") {
        assert_eq!((own["class"], other["class"]), ("oily one", "charged"));
        assert!(
            number(own, "score") > 0.0
                && (number(own, "relevance") + number(other, "relevance")).abs() < 1e-5
        );
    }
    folder.fails("explain m new.faa --class oily", &["no class \"oily\""]);
}

#[test]
fn occlusion_is_the_fall_in_the_score() {
    let folder = with_data();
    folder.run("train data.faa -e model@1,2 -o m");
    folder.write("new.faa", ">whole\nDEKRDEKRHH\n>masked\nDEKXDEKRHH\n");
    let table = folder.run("explain m new.faa --method occlusion --class charged");
    let (whole, masked) = (&rows(&table)[3], &rows(&table)[13]);
    assert!((number(whole, "relevance") - number(whole, "score") + number(masked, "score")).abs() < 1e-5);
    assert_eq!((whole["bias"], number(masked, "relevance")), ("", 0.0));
}

#[test]
fn other_tools_embeddings_get_their_share_only() {
    let folder = with_data();
    folder.run("embed data.faa -e model -o other.h5");
    folder.run("train data.faa -x other.h5 -o m");
    let table = folder.run("explain m -x other.h5");
    assert_eq!((conserved(&table, "relevance", &["bias", "lost", "external"]), rows(&table).len()), (60, 60));
    folder.fails("explain m -x other.h5 --method occlusion", &["nothing to occlude"]);
}

#[test]
fn in_every_report_users_text_stays_text() {
    let (folder, odd) = (with_data(), "<script>&\"'");
    folder
        .write("data.faa", folder.read("data.faa").replace(">P", &format!(">{odd}")).replace("charged", odd));
    folder.write("signal.faa", folder.read("example.faa").replace('>', &format!(">{odd}")));
    folder.run("train data.faa -e model@1,2 -o m");
    for (layer, name) in [(1, "a&b.tsv"), (2, "c.tsv")] {
        folder.run(&format!("embed data.faa -e model@{layer} -o {name}"));
    }
    for (command, pictures) in [
        ("signal predict signal.faa", 12),
        ("explain m data.faa", 61),
        ("eval m data.faa", 2),
        ("compare data.faa -x a&b.tsv -x c.tsv --fuse concat,svd --dim 4,8", 4),
        ("mi a&b.tsv c.tsv", 1),
    ] {
        assert_eq!(folder.run(&format!("{command} --report r.html")), folder.run(command));
        let page = folder.read("r.html");
        assert!(
            page.matches("<script>").count() == 1 && page.contains("&#38;") && !page.contains("NaN"),
            "{command}"
        );
        assert_eq!(
            (page.matches("<svg").count(), page.matches("http").count()),
            (pictures, pictures),
            "{command}"
        );
    }
}

#[test]
fn a_report_of_many_proteins_is_small_and_says_what_it_left_out() {
    let folder = Folder::new();
    folder.write("many.faa", folder.read("example.faa").repeat(60));
    folder.run("signal predict many.faa --report r.html");
    let page = folder.read("r.html");
    assert!(page.contains("Of 600 proteins with a peptide, 100 are left out") && page.len() < 3_000_000);
}
