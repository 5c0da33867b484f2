//! Files past a limit, and files that declare more than they hold. Each is refused under a cap on memory.
#![cfg(target_os = "linux")]

use std::io::Write;

use crate::Folder;
use crate::input::gzip;
use crate::train::with_data;

#[track_caller]
fn is_refused(folder: &Folder, arguments: &str, cause: &str) {
    let result = folder.process("ulimit -v 600000", &format!("-t 1 {arguments}")).output().unwrap();
    let message = String::from_utf8_lossy(&result.stderr);
    assert!(result.status.code() == Some(1) && message.contains(cause), "{arguments}: {message}");
}

fn npy(shape: &str) -> Vec<u8> {
    let header = format!("{{'descr': '<f4', 'fortran_order': False, 'shape': ({shape}), }}\n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), &[0; 64]].concat()
}

fn zip(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, bytes) in entries {
        let stored =
            zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
        archive.start_file(*name, stored).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

#[test]
fn endless_input() {
    let folder = with_data();
    // 4 GB of one record, in 20 MB.
    folder.write("huge.gz", [gzip(b">a\n"), gzip(&[b'M'; 1 << 20]).repeat(4096)].concat());
    for (arguments, cause) in [
        ("signal predict huge.gz", "over 16 MB"),
        ("embed /dev/zero -e model", "over 16 MB"),
        ("train /dev/zero -o m", "over 16 MB"),
        ("mi /dev/zero", "over 16 MB"),
        ("info /dev/zero", "not a protlens model"),
        ("info huge.gz", "not a protlens model"),
    ] {
        is_refused(&folder, arguments, cause);
    }
}

#[test]
fn a_record_too_long_to_embed() {
    let folder = with_data();
    folder.write("long.faa", folder.read("data.faa") + ">giant kind=charged\n" + &"MK".repeat(100_001));
    folder.run("train data.faa -e model -o m");
    for arguments in [
        "embed long.faa -e model",
        "train long.faa -e model -o n",
        "predict m long.faa",
        "explain m long.faa",
    ] {
        is_refused(&folder, arguments, "record giant: 200002 residues are past the limit");
    }
    folder.run("embed long.faa -e model --max-length 100");
}

#[test]
fn sizes_that_a_file_only_declares() {
    let folder = Folder::new();
    let header = br#"{"__metadata__":{"protlens":"{\"format\":1,\"kind\":\"fusion\",\"settings\":{\"method\":\"svd\",\"sources\":[],\"dim\":1,\"normalised\":true,\"losses\":[]}}"},"projection":{"dtype":"F32","shape":[1000000000],"data_offsets":[0,4000000000]}}"#;
    let cases = [
        (npy("1000000000000, 480"), "mi", "cut off"),
        (npy("4611686018427387904, 4611686018427387904"), "mi", "damaged"),
        (zip(&[("embeddings.npy", &npy("1, 1000000000"))]), "mi", "cut off"),
        (zip(&[("a.npy", &npy("1000000000,"))]), "mi", "the limit is"),
        (
            zip(&[("a.npy", &npy("10000000, 100")), ("b.npy", &npy("4, 4"))]),
            "fuse fit --method concat -o f",
            "cut off",
        ),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\xff{".to_vec(), "mi", "damaged"),
        (b"0.5,".repeat(1_100_000), "mi", "the limit is"),
        (format!("a{}\n", ",0.5".repeat(20_001)).into(), "fuse fit --method svd -o f", "the limit is 20000"),
        ([&(header.len() as u64).to_le_bytes()[..], header].concat(), "info", "cut off"),
    ];
    for (contents, command, cause) in cases {
        folder.write("file", contents);
        is_refused(&folder, &format!("{command} file"), cause);
    }
}

#[test]
fn a_pickle_that_calls_a_program_runs_nothing() {
    let folder = with_data();
    std::fs::remove_file(folder.path("model/model.safetensors")).unwrap();
    let pickle = b"\x80\x02cposix\nsystem\nX\x09\x00\x00\x00touch ran\x85R.";
    for weights in [pickle.to_vec(), zip(&[("archive/data.pkl", pickle), ("archive/version", b"3\n")])] {
        folder.write("model/pytorch_model.bin", weights);
        is_refused(&folder, "embed data.faa -e model", "model");
        assert!(!folder.path("ran").exists());
    }
}
