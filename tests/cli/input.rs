//! FASTA as people save it, and outputs that appear whole or not at all.

use std::io::Write;
use std::process::Stdio;

use crate::common::embeddings;
use crate::train::with_data;
use crate::{Folder, rows};

pub(crate) fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn every_way_of_saving_gives_the_same_calls() {
    let folder = Folder::new();
    let (text, clean) = (folder.read("example.faa"), folder.run("signal predict example.faa"));
    let sequences = |change: fn(&str) -> String| -> Vec<u8> {
        let records = text.split('>').skip(1).map(|record| record.split_once('\n').unwrap());
        records
            .flat_map(|(header, body)| format!(">{header}\n{}\n", change(body.trim())).into_bytes())
            .collect()
    };
    let variants = [
        text.replace('\n', "\r\n").into_bytes(),
        format!("\u{feff}{text}").into_bytes(),
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        format!("\n \n{}", text.replace('\n', " \n\n")).into_bytes(),
        text.trim_end().into(),
        sequences(str::to_lowercase),
        sequences(|body| body.replace('\n', "") + "*"),
        gzip(format!("\u{feff}{text}").as_bytes()),
        [gzip(&text.as_bytes()[..1000]), gzip(&text.as_bytes()[1000..])].concat(),
    ];
    for (i, variant) in variants.iter().enumerate() {
        folder.write("variant", variant);
        assert_eq!(folder.run("signal predict variant"), clean, "variant {i}");
    }
    folder.command("signal predict -").write_stdin(gzip(text.as_bytes())).assert().success().stdout(clean);
}

#[test]
fn odd_records_get_a_row_and_a_note() {
    let folder = Folder::new();
    let protein = "MKKTAIAIAVALAGFATVAQAAPKDNTWYTGAKLGWSQYHD";
    let odd = format!(
        ">a\n{protein}\n>empty\n>star\n*\n>tiny\nMKT\n>short\nMKTAYIAKQRQISFV\n>stop\n{protein}*GG\n>gaps\n--{protein}\n\
         >a again\n{protein}\n>gene\nATGAAAAAGACAGCTATCGCGATTGCA\n>\n{protein}UOBZJX\n>last"
    );
    folder.write("odd.faa", odd);
    let (table, messages) = folder.exits(0, "signal predict odd.faa");
    let found: Vec<_> = rows(&table).iter().map(|row| (row["id"], row["prediction"], row["note"])).collect();
    let expected = [
        ("a", "SP", ""),
        ("empty", "", "empty sequence"),
        ("star", "", "empty sequence"),
        ("tiny", "", "too short for a call"),
        ("short", "OTHER", "short sequence"),
        ("stop", "SP", "internal stop"),
        ("gaps", "SP", "gaps removed"),
        ("a", "SP", "repeated id"),
        ("gene", "", "DNA or RNA"),
        ("unnamed_10", "SP", ""),
        ("last", "", "empty sequence"),
    ];
    assert_eq!(found, expected);
    assert!(messages.contains("repeat an id, all kept: 1 (a)"), "{messages}");
}

#[test]
fn an_empty_file_gives_an_empty_table_and_a_warning() {
    let folder = Folder::new();
    folder.write("empty.faa", "");
    let (table, messages) = folder.exits(0, "signal predict empty.faa");
    assert!(rows(&table).is_empty() && messages.contains("no proteins"));
    assert_eq!(folder.run("signal predict empty.faa --format json"), "[\n]\n");
}

#[test]
fn the_wrong_kind_of_file_is_refused_and_an_older_output_kept() {
    let folder = Folder::new();
    let zipped = gzip(folder.read("example.faa").repeat(200).as_bytes());
    let cases: [(&[u8], &[&str]); 7] = [
        (b">gene\nATGAAAAAGACAGCTATCGCGATTGCA\n", &["DNA or RNA", "translate"]),
        (b"@read\nACGT\n+\nIIII\n", &["FASTQ"]),
        (b"id,sequence\na,MKT\n", &["not FASTA"]),
        (b">a\nMKT\n\n>b\nMKT\nMK7\n", &["line 6 (record b)", "'7'"]),
        (b">a\rMKT\r>b\rMKT\r", &["carriage return"]),
        (&zipped[..zipped.len() - 20], &["gzip", "cut off"]),
        (&[b">big\n".to_vec(), vec![b'M'; 17 << 20]].concat(), &["over 16 MB"]),
    ];
    folder.write("out.tsv", "older");
    for (contents, parts) in cases {
        folder.write("bad", contents);
        folder.fails("signal predict bad -o out.tsv --mature mature.faa", &[&["bad: "], parts].concat());
        assert_eq!(folder.read("out.tsv"), "older");
        assert_eq!(folder.names(), ["bad", "example.faa", "out.tsv"]);
    }
    folder.fails("signal predict example.faa missing.faa", &["missing.faa"]);
}

#[test]
fn an_output_never_replaces_an_input_or_another_output() {
    let folder = Folder::new();
    folder.fails("signal predict example.faa --mature ./example.faa", &["also an input"]);
    folder.fails("signal predict example.faa -o a --relevance ./a", &["two outputs"]);
    folder.fails("signal predict example.faa --relevance -", &["two outputs"]);
    folder.fails("signal predict example.faa -o new/", &["new/"]);
    assert_eq!(folder.names(), ["example.faa"]);

    let folder = with_data();
    folder.run("embed data.faa -e model@1,2 -o e.tsv");
    folder.run("train data.faa -e model -o m");
    folder.run("fuse fit e.tsv --method concat -o f");
    for arguments in [
        "embed data.csv -e model -o data.csv",
        "deepsig -f data.faa -k euk -o data.faa",
        "signal train data.faa -o data.faa",
        "fuse fit e.tsv --method concat -o e.tsv",
        "fuse apply f e.tsv -o e.tsv",
        "mi e.tsv --angles e.tsv",
        "train data.faa -x e.tsv -o e.tsv",
        "predict m data.faa -o m",
        "eval m data.faa --report data.faa",
        "compare data.faa -e model -o data.faa",
        "explain m data.faa --shares m",
        "info m -o m",
        "signal train data.faa --arch accurate -e model@1 -o model/model.safetensors",
        "train data.faa -e model -o model/model.safetensors",
        "predict m data.faa -o model/model.safetensors",
    ] {
        folder.fails(arguments, &["also an input"]);
    }
}

#[test]
fn awkward_records_keep_their_ids_in_every_output() {
    let (folder, ids) =
        (with_data(), ["a|b", "c;d=e", "50%", "x/y", "β-é", "\"q\",r", "tab", "twice", "twice"]);
    let bodies =
        ["mkktaiaiavalagfatvaqaapkdntwytg*", "MKT*AYIAKQRQISFV", "UOBZJX-MKTAYIAKQR", "MKTAYIAKQRQISFV", "*"];
    let record = |(i, id)| format!(">{id}\tmore; words=1\n{}\n", bodies[i % bodies.len()]);
    folder.write("one.faa", String::from_iter(ids[..8].iter().enumerate().map(record)));
    folder.write("two.faa", record((3, &ids[8])));
    folder.run("train data.faa -e model -o m");

    for command in ["signal predict", "predict m", "explain m", "embed -e model"] {
        let table = folder.run(&format!("{command} one.faa two.faa"));
        let rows = csv::ReaderBuilder::new().delimiter(b'\t').from_reader(table.as_bytes()).into_records();
        let firsts = rows
            .map(Result::unwrap)
            .filter(|row| !command.starts_with("explain") || ["", "1"].contains(&&row[1]));
        assert_eq!(Vec::from_iter(firsts.map(|row| row[0].to_string())), ids, "{command}");
    }
    let json: Vec<serde_json::Value> =
        serde_json::from_str(&folder.run("signal predict one.faa two.faa --format json")).unwrap();
    assert_eq!(Vec::from_iter(json.iter().map(|call| call["id"].as_str().unwrap())), ids);
    let gff = folder.run("signal predict one.faa two.faa --format gff3");
    let features = Vec::from_iter(
        gff.lines().filter(|line| !line.starts_with('#')).map(|line| Vec::from_iter(line.split('\t'))),
    );
    assert!(gff.is_ascii() && features.iter().all(|fields| fields.len() == 9));
    assert!(["c%3Bd%3De", "50%25", "x%2Fy"].iter().all(|id| features.iter().any(|fields| fields[0] == *id)));
    for name in ["e.h5", "e.npz", "e.npy"] {
        folder.run(&format!("embed one.faa two.faa -e model -o {name}"));
        let (mut found, mut ids) =
            (Vec::from_iter(embeddings(folder.path(name)).into_iter().map(|row| row.0)), ids);
        found.sort();
        ids.sort();
        assert_eq!(found, ids, "{name}");
    }
}

#[test]
fn a_gz_output_is_gzipped() {
    let folder = Folder::new();
    folder.run("signal predict example.faa --mature mature.faa -o plain.json");
    folder.run("signal predict example.faa --mature mature.faa.gz -o zipped.json.gz");
    for (plain, zipped) in [("mature.faa", "mature.faa.gz"), ("plain.json", "zipped.json.gz")] {
        let unzipped = std::io::read_to_string(flate2::read::GzDecoder::new(&*folder.bytes(zipped)));
        assert_eq!(unzipped.unwrap(), folder.read(plain));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_an_error() {
    Folder::new().fails("signal predict example.faa -o /dev/full", &["/dev/full", "No space"]);
}

#[test]
fn a_closed_pipe_ends_the_run_quietly_and_costs_no_other_output() {
    let folder = Folder::new();
    folder.write("many.faa", folder.read("example.faa").repeat(500));
    for options in ["", "-q --mature mature.faa"] {
        let mut command = folder.process("", &format!("signal predict many.faa {options}"));
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        drop(child.stdout.take());
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success() && (output.stderr.is_empty() || !options.is_empty()), "{output:?}");
    }
    assert_eq!(folder.read("mature.faa").matches('>').count(), 5000);
}

#[test]
fn a_table_called_csv_has_commas() {
    let folder = Folder::new();
    folder.run("signal predict example.faa -o calls.csv --relevance r.tsv");
    assert_eq!(folder.read("calls.csv"), folder.run("signal predict example.faa").replace('\t', ","));
    assert!(folder.read("r.tsv").starts_with("id\tposition"));
}
