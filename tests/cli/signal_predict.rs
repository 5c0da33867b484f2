//! `signal predict` with the built-in model.

use protlens::protein::Protein;
use protlens::signal::{Class, Kingdom, Model, Predictor};

use crate::common::{assert_close, fixture, fixture_json, parse, proteins};
use crate::{Folder, rows};

#[test]
fn the_examples_get_their_known_types() {
    let table = Folder::new().run("signal predict example.faa");
    let found: Vec<_> = rows(&table).iter().map(|row| row["prediction"]).collect();
    assert_eq!(
        found,
        ["SP", "SP", "SP", "SP", "LIPO", "LIPO", "TAT", "TAT", "PILIN", "PILIN", "TM", "OTHER"]
    );
}

#[test]
fn the_built_in_network_matches_pytorch() {
    let predictor = Predictor::new(&Model::built_in(), Kingdom::Any).unwrap();
    let expected: Vec<Vec<f32>> = parse(&fixture_json("signal_logits.json"));
    let logits = |protein: &Protein| {
        Class::ALL.iter().map(|&class| predictor.logit(&protein.sequence, class).unwrap()).collect()
    };
    assert_close(
        &proteins(fixture("example.faa")).iter().map(logits).collect::<Vec<Vec<f32>>>().concat(),
        &expected.concat(),
        1e-2,
    );
}

#[test]
fn eukaryotes_get_only_sec_peptides() {
    let table = Folder::new().run("signal predict example.faa -k euk");
    assert!(rows(&table).iter().all(|row| ["SP", "TM", "OTHER"].contains(&row["prediction"])));
}

#[test]
fn the_formats_and_the_mature_proteins_agree() {
    let folder = Folder::new();
    let table = folder.run("signal predict example.faa --mature mature.faa");
    let (table, gff3) = (rows(&table), folder.run("signal predict example.faa --format gff3"));
    let json: Vec<serde_json::Value> =
        serde_json::from_str(&folder.run("signal predict example.faa --format json")).unwrap();
    let mut mature = proteins(folder.path("mature.faa")).into_iter();
    assert!(gff3.starts_with("##gff-version 3\n") && json.len() == table.len());
    for ((row, object), protein) in table.iter().zip(&json).zip(proteins(fixture("example.faa"))) {
        assert_eq!(
            (object["id"].as_str(), object["prediction"].as_str()),
            (Some(row["id"]), Some(row["prediction"]))
        );
        assert!(gff3.contains(&format!(
            "{}\tprotlens\tpolypeptide\t1\t{}\t",
            row["id"],
            protein.sequence.len()
        )));
        assert_eq!(object["cleavage_site"].as_u64(), row["cleavage_site"].parse().ok());
        if let Ok(site) = row["cleavage_site"].parse::<usize>() {
            assert!(gff3.contains(&format!("{}\tprotlens\tsignal_peptide\t1\t{site}\t", row["id"])));
            let cut = mature.next().unwrap();
            assert_eq!(
                (&cut.description, cut.sequence.residues()),
                (&protein.description, &protein.sequence.residues()[site..])
            );
        }
    }
    assert_eq!(mature.next(), None);
}

#[test]
fn an_odd_id_stays_one_field() {
    let folder = Folder::new();
    folder.write("odd.faa", ">#é;=%\"x\tdescription\nMKKTAIAIAVALAGFATVAQAAPKDNTWYTGAKLGWSQYHD\n");
    assert!(
        folder.run("signal predict odd.faa --format gff3").contains("\n%23%C3%A9%3B%3D%25%22x\tprotlens\t")
    );
    assert!(folder.run("signal predict odd.faa --format json").contains(r##""id":"#é;=%\"x""##));
    assert!(folder.run("signal predict odd.faa").contains("\n\"#é;=%\"\"x\"\tSP\t"));
}

#[test]
fn relevance_adds_up_to_the_score_and_leaves_the_calls_alone() {
    let folder = Folder::new();
    let calls = folder.run("signal predict example.faa");
    for rule in ["deep-taylor", "epsilon", "gamma"] {
        assert_eq!(folder.run(&format!("signal predict example.faa --relevance r.tsv --rule {rule}")), calls);
        let table = folder.read("r.tsv");
        let table = rows(&table);
        let groups: Vec<_> = table.chunk_by(|a, b| a["id"] == b["id"]).collect();
        assert_eq!(groups.len(), rows(&calls).len());
        for group in groups {
            let [score, bias, lost] =
                ["score", "bias", "lost"].map(|column| group[0][column].parse::<f64>().unwrap());
            let shares: Vec<f64> = group.iter().map(|row| row["relevance"].parse().unwrap()).collect();
            assert!(
                (shares.iter().sum::<f64>() + bias + lost - score).abs() < 1e-3 && score > 0.0,
                "{rule}: {}",
                group[0]["id"]
            );
            assert_eq!(shares.iter().all(|&share| share >= 0.0), rule == "deep-taylor");
        }
    }
}

#[test]
fn output_is_the_same_for_any_thread_count() {
    let folder = Folder::new();
    folder.write("many.faa", folder.read("example.faa").repeat(50));
    let run = |threads| {
        (
            folder.run(&format!("signal predict many.faa --format json --relevance r.tsv -t {threads}")),
            folder.read("r.tsv"),
        )
    };
    assert!(run(1) == run(5));
}

#[test]
fn the_regions_cover_each_peptide_in_both_formats() {
    let folder = Folder::new();
    let json: Vec<serde_json::Value> =
        serde_json::from_str(&folder.run("signal predict example.faa --format json")).unwrap();
    let gff3 = folder.run("signal predict example.faa --format gff3");
    for object in json {
        let mut end = 0;
        for (key, kind) in [
            ("n_region", "n_terminal_region"),
            ("h_region", "central_hydrophobic_region_of_signal_peptide"),
            ("c_region", "c_terminal_region"),
        ] {
            if let Some([first, last]) = parse::<Option<[u64; 2]>>(&object[key]) {
                assert!(gff3.contains(&format!(
                    "{}\tprotlens\t{kind}\t{first}\t{last}\t",
                    object["id"].as_str().unwrap()
                )));
                assert_eq!(first, std::mem::replace(&mut end, last) + 1);
            }
        }
        assert_eq!(end, object["cleavage_site"].as_u64().unwrap_or(0));
    }
}

#[test]
fn many_genomes_are_told_apart_and_a_gene_at_an_edge_gets_no_call() {
    let (folder, ompa) = (Folder::new(), "MKKTAIAIAVALAGFATVAQAAPKDNTWYTGAKLGWSQYHD*");
    let gene = |id, start| {
        format!(">{id} # 1 # 126 # 1 # ID=1_1;partial=10;start_type={start};gc_cont=0.5\n{ompa}\n")
    };
    folder.write("genes.faa", gene("a", "Edge") + &gene("b", "ATG"));
    folder.write("none.faa", "");
    let table = folder.run("signal predict genes.faa none.faa example.faa --summary s.tsv --relevance r.tsv");
    let table = Vec::from_iter(rows(&table).iter().map(|row| [row["prediction"], row["note"], row["file"]]));
    assert_eq!(
        table[..3],
        [
            ["", "no true N-terminus (start_type=Edge)", "genes.faa"],
            ["SP", "", "genes.faa"],
            ["SP", "", "example.faa"]
        ]
    );
    assert_eq!(rows(&folder.read("r.tsv"))[0]["file"], "genes.faa");
    let summary = folder.read("s.tsv");
    let counts = Vec::from_iter(
        rows(&summary)
            .iter()
            .map(|row| ["file", "proteins", "signal_peptides", "LIPO", "no_call"].map(|column| row[column])),
    );
    assert_eq!(
        counts,
        [
            ["genes.faa", "2", "1", "0", "1"],
            ["none.faa", "0", "0", "0", "0"],
            ["example.faa", "12", "10", "2", "0"]
        ]
    );
}
