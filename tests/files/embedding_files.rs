//! Embedding files: ours, NumPy's, h5py's, and tables as people save them.

use protlens::io::embeddings::{Contents, EmbeddingFile, EmbeddingWriter, Provenance};
use protlens::random::seeded;
use protlens::tensor::{Precision, Tensor};

use crate::common::{embeddings, fixture};

#[test]
fn what_is_written_is_read_back_bit_for_bit() {
    let folder = tempfile::tempdir().unwrap();
    let provenance = Provenance {
        embedder: "a@b:c".into(),
        layers: vec![6, 2],
        precision: Precision::F32,
        weights: None,
        max_length: None,
        shard: Default::default(),
    };
    for per_residue in [false, true] {
        let ids = ["sp|P1|A/B", "7", "é;=%,\"", ".", "=1+1"];
        let shape = |i: usize| if per_residue { vec![i + 1, 4] } else { vec![4] };
        let mut written: Vec<_> = (0..ids.len())
            .map(|i| (ids[i].to_string(), Tensor::uniform(shape(i), 1e-3, &mut seeded(i as u64))))
            .collect();
        written.sort_by(|a, b| a.0.cmp(&b.0));
        let contents = Contents {
            rows: written.iter().map(|(_, e)| e.rows()).sum(),
            width: 4,
            per_residue,
            provenance: Some(provenance.clone()),
        };
        for extension in ["h5", "npz", "npy", "tsv", "csv", "tsv.gz", "npy.gz"] {
            let path = folder.path().join(format!("out.{extension}"));
            let mut writer = EmbeddingWriter::create(&path, &contents).unwrap();
            written.iter().for_each(|(id, embedding)| writer.push(id, embedding).unwrap());
            writer.finish().unwrap();
            assert_eq!(EmbeddingFile::open(&path).unwrap().provenance(), Some(&provenance), "{extension}");
            let mut read = embeddings(path);
            read.sort_by(|a, b| a.0.cmp(&b.0));
            assert_eq!(read, written, "{extension}");
        }
    }
}

/// The file must hold the two fixture proteins. They are read last first, as a join might.
#[track_caller]
fn assert_holds_both(path: std::path::PathBuf, ids: Option<[&str; 2]>) {
    let file = EmbeddingFile::open(&path).unwrap();
    assert_eq!(file.ids(), ids.map(|ids| ids.map(String::from)).as_ref().map(|ids| &ids[..]), "{path:?}");
    assert_eq!(
        [1, 0].map(|i| file.read_pooled(i).unwrap().to_vec()),
        [[4.0, 5.0, 6.5], [1.0, 2.0, 3.0]],
        "{path:?}"
    );
}

#[test]
fn other_tools_files() {
    for name in ["matrix_f16.npz", "per_residue.npz", "gzip_f16.h5", "original_id_f64.h5"] {
        assert_holds_both(fixture("embeddings").join(name), Some(["a", "bé"]));
    }
    assert_holds_both(fixture("embeddings/fortran_f64.npy"), None);
}

#[test]
fn tables_as_people_save_them() {
    let tables = [
        ("a\t1.0\t2\t3\nb\t4\t5\t6.5", Some(["a", "b"])),
        ("\u{feff}id,x,y,z\r\n\"a\", 1.0, 2, 3,\r\n\r\n,,,\r\nb,4,5,6.5,\r\n", Some(["a", "b"])),
        ("Embeddings, 2026\nsep=;\nid;x;y;z\na;1,0;2,0;3,0\nb;4,0;5,0;6,5\n", Some(["a", "b"])),
        (",0,1,2\na,1.0,2.0,3.0\nb,4.0,5.0,6.5\n", Some(["a", "b"])),
        (",protein,0,1,2\n0,a,1.0,2.0,3.0\n1,b,4.0,5.0,6.5\n", Some(["a", "b"])),
        ("\"V1\" \"V2\" \"V3\"\n\"a\" 1 2.0 3\n\"b\" 4 5 6.5\n", Some(["a", "b"])),
        ("2 3\na 1.0 2.0 3.0\nb 4.0 5.0 6.5\n", Some(["a", "b"])),
        ("9606\t1.0\t2.0\t3.0\n10090\t4.0\t5.0\t6.5\n", Some(["9606", "10090"])),
        (",gene,0,1,2\n0,7157,1.0,2.0,3.0\n1,672,4.0,5.0,6.5\n", Some(["7157", "672"])),
        ("length,id,e0,e1,e2,label\n350,a,1.0,2.0,3.0,\n7,b,4.0,5.0,6.5,1\n", Some(["a", "b"])),
        ("id,e10,e2,e9\na,3.0,1.0,2.0\nb,6.5,4.0,5.0\n", Some(["a", "b"])),
        ("0,1,2,id\n1.0,2.0,3.0,a\n4.0,5.0,6.5,b\n", Some(["a", "b"])),
        (",Unnamed: 0,0,1,2\n0,0,1.0,2.0,3.0\n1,1,4.0,5.0,6.5\n", None),
        ("V1 V2 V3\n1 1.0 2.0 3.0\n2 4.0 5.0 6.5\n", None),
        ("0,1,2\n1.0,2.0,3.0\n4.0,5.0,6.5\n", None),
        ("# made by savetxt\n1.0e+00 2.0e+00 3.0e+00\n4.0e+00 5.0e+00 6.5e+00\n", None),
    ];
    let folder = tempfile::tempdir().unwrap();
    for (i, (table, ids)) in tables.into_iter().enumerate() {
        let path = folder.path().join(format!("table{i}"));
        std::fs::write(&path, table).unwrap();
        assert_holds_both(path, ids);
    }
}

#[test]
fn bad_files_are_refused_with_the_cause() {
    let bytes = |name: &str| std::fs::read(fixture("embeddings").join(name)).unwrap();
    let cut = |name: &str| bytes(name)[..bytes(name).len() - 9].to_vec();
    let cases: [(Vec<u8>, &str); _] = [
        (Vec::new(), "no embeddings"),
        (b">a\nMKT\n".into(), "FASTA"),
        (b"a,1.5,2\nb,1.5\n".into(), "line 2: column 3 has no value"),
        (b"a,1.5,2\nTotal,1.5,2\n".into(), "the last row, Total"),
        (b"a,1.5,2\nb,1.5,oops\n".into(), "line 2: \"oops\" in column 3"),
        (b"a,1.5,2\nb,1.5,NaN\n".into(), "embedding b: it holds NaN"),
        (b"id,position,x\na,1,0.5\na,3,0.5\n".into(), "positions of a"),
        (b"id,V1,V2\na,NA,NA\nb,0.1,0.2\n".into(), "line 2: it is neither"),
        (b"id,V1,V2\na,,\nb,0.1,0.2\n".into(), "line 2: it is neither"),
        (b"0,0.5,0.25\n0.75,0.5,0.25\n".into(), "ids or values"),
        (b"a,n/a,1.5,2.5,3.5\nb,0.5,1.5,2.5,3.5\n".into(), "line 2: column 2 has a number here"),
        (b"NA,1.5,2.5\n0.5,1.5,2.5\n".into(), "line 2: column 1 has a number here"),
        (bytes("pickled.npy"), "pickled"),
        (cut("fortran_f64.npy"), "cut off"),
        (cut("per_residue.npz"), "cut off"),
        (bytes("gzip_f16.h5")[..900].into(), "cut off"),
    ];
    let file = tempfile::NamedTempFile::new().unwrap();
    for (contents, cause) in cases {
        std::fs::write(&file, contents).unwrap();
        let read = EmbeddingFile::open(&file)
            .and_then(|file| (0..file.len()).try_for_each(|i| file.read(i).map(drop)));
        let message = read.unwrap_err().to_string();
        assert!(
            message.contains(cause) && message.starts_with(file.path().to_str().unwrap()),
            "{message:?} lacks {cause:?}"
        );
    }
}
