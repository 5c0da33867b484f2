//! `embed`, with a tiny model from a folder or from a mock hub on the loopback address.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use sha1::{Digest, Sha1};
use sha2::Sha256;

use crate::common::{embeddings, fixture};
use crate::{Folder, rows};

/// A folder that also holds the tiny ESM-2, as `model`.
pub(crate) fn with_model() -> Folder {
    let folder = Folder::new();
    std::fs::create_dir(folder.path("model")).unwrap();
    for name in ["config.json", "model.safetensors"] {
        std::fs::copy(fixture("embedders/esm").join(name), folder.path("model").join(name)).unwrap();
    }
    folder
}

#[test]
fn every_record_gets_a_row_and_odd_ones_a_warning() {
    let folder = with_model();
    folder.write("odd.faa", ">a\nMKTAYIAK\n>b/1\nmktayiak*\n>a\nPROTEIN\n>empty\n>long\nMKTAYIAKQRQ\n");
    let (table, messages) = folder.exits(0, "embed odd.faa -e model@1,2 --max-length 10");
    let table = rows(&table);
    assert_eq!(Vec::from_iter(table.iter().map(|row| row["id"])), ["a", "b/1", "a", "empty", "long"]);
    assert_eq!(
        (table[0].len(), table[0]["model@2:fast:16"], table[3]["model@1:fast:1"]),
        (33, table[1]["model@2:fast:16"], "0.0")
    );
    for expected in
        ["repeat an id, all kept: 1 (a)", "given zeros: 1 (empty)", "--max-length: 1 (long)", "of which 4"]
    {
        assert!(messages.contains(expected), "{messages}");
    }
    folder.run("embed odd.faa -e model --per-residue -o out.h5");
    let mut shapes: Vec<_> =
        embeddings(folder.path("out.h5")).into_iter().map(|(id, e)| (id, e.rows())).collect();
    shapes.sort();
    assert_eq!(
        shapes,
        [("a", 7), ("a", 8), ("b/1", 8), ("empty", 0), ("long", 11)].map(|(id, rows)| (id.to_string(), rows))
    );
}

#[test]
fn a_pipe_gives_the_same_as_a_file() {
    let folder = with_model();
    let expected = folder.run("embed example.faa -e model");
    folder
        .command("embed - -e model -t 3")
        .write_stdin(folder.read("example.faa"))
        .assert()
        .success()
        .stdout(expected);
}

#[test]
fn a_wrong_model_or_output_is_named_and_leaves_nothing() {
    let folder = with_model();
    folder.fails("embed example.faa -e esm3 -o out.h5", &["no embedder \"esm3\"", "esm2-35m"]);
    folder.fails("embed example.faa -e . -o out.h5", &["no model here"]);
    folder.fails("embed example.faa -e model@3 -o out.h5", &["layers 1 to 2"]);
    folder.fails("embed example.faa -e model@last -o out.h5", &["names no layers"]);
    folder.fails("embed example.faa -e model -o out.xlsx", &["h5, npz, npy, tsv, csv"]);
    folder.fails("embed example.faa -e model -o missing/out.h5", &["missing/out.h5"]);
    folder.fails("embed example.faa model/config.json -e model -o out.h5", &["not FASTA"]);
    let (config, weights) = (folder.read("model/config.json"), folder.bytes("model/model.safetensors"));
    for (from, to, cause) in [
        ("rotary", "absolute", "neither ESM-2"),
        (": 24", ": 32", "implies"),
        (": 24", ": 9999999999", "declares"),
    ] {
        folder.write("model/config.json", config.replace(from, to));
        folder.fails("embed example.faa -e model -o out.h5", &[cause]);
    }
    folder.write("model/model.safetensors", &weights[..weights.len() - 1]);
    folder.fails("embed example.faa -e model -o out.h5", &["model.safetensors", "cut off"]);
    assert_eq!(folder.names(), ["example.faa", "model"]);
}

/// Serves the tiny ESM-2 as the hub would, with `fault` applied to the body of its weights.
fn mock_hub(fault: fn(&mut Vec<u8>)) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let endpoint = format!("http://{}", listener.local_addr().unwrap());
    let hex = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
    let answer = move |request: &str| {
        let [method, path, _] = request.split(' ').collect::<Vec<_>>()[..] else { panic!("{request}") };
        let name = path.rsplit('/').next().unwrap();
        let Ok(mut body) = std::fs::read(fixture("embedders/esm").join(name)) else {
            return ("404 Not Found".into(), Vec::new());
        };
        let (length, sha256) = (body.len(), hex(&Sha256::digest(&body)));
        let head = match (name, path.split('/').nth(1).unwrap()) {
            (_, "unknown") => "401 Unauthorized".into(),
            ("config.json", "lab") => format!("307 Moved\r\nlocation: /cache/{name}"),
            (_, "lab") => format!(
                "302 Found\r\nlocation: http://{HOST}/large/{name}\r\nx-linked-etag: \"{sha256}\"\r\nx-repo-commit: c0ffee"
            ),
            (_, "cache") => {
                let tag = hex(&Sha1::digest([format!("blob {length}\0").as_bytes(), &body].concat()));
                format!("200 OK\r\ncontent-length: {length}\r\netag: \"{tag}\"\r\nx-repo-commit: c0ffee")
            }
            _ => {
                fault(&mut body);
                format!("200 OK\r\ncontent-length: {length}")
            }
        };
        let has_body = method == "GET" && head.starts_with("200");
        (head, if has_body { body } else { Vec::new() })
    };
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten().take(40) {
            let lines: Vec<String> = BufReader::new(&stream)
                .lines()
                .map_while(Result::ok)
                .take_while(|line| !line.is_empty())
                .collect();
            let (head, body): (String, _) = answer(&lines[0]);
            let head = head.replace(HOST, &listener.local_addr().unwrap().to_string());
            let _ = stream.write_all(
                &[format!("HTTP/1.1 {head}\r\nconnection: close\r\n\r\n").into_bytes(), body].concat(),
            );
        }
    });
    endpoint
}

const HOST: &str = "HOST";

fn from_hub(folder: &Folder, endpoint: &str, model: &str, offline: &str) -> (bool, String) {
    let mut command = folder.command(&format!("embed example.faa -e {model} -o out.npy"));
    command
        .env("HF_ENDPOINT", endpoint)
        .env("HF_HUB_CACHE", folder.path("cache"))
        .env("HF_HUB_OFFLINE", offline)
        .env("NO_PROXY", "*");
    let output = command.output().unwrap();
    (output.status.success(), String::from_utf8(output.stderr).unwrap())
}

#[test]
fn a_download_is_verified_cached_and_then_usable_offline() {
    let (folder, sound) = (with_model(), mock_hub(|_| {}));
    let failures = [
        (&sound, "lab/tiny", "1", "HF_HUB_OFFLINE"),
        (&sound, "unknown/tiny", "0", "no public Hugging Face model"),
        (&mock_hub(|body| body.truncate(1000)), "lab/tiny", "0", "download failed"),
        (&mock_hub(|body| body[5000] ^= 1), "lab/tiny", "0", "download is damaged"),
    ];
    for (endpoint, model, offline, cause) in failures {
        let (succeeded, message) = from_hub(&folder, endpoint, model, offline);
        assert!(!succeeded && message.contains(cause), "{message:?} lacks {cause:?}");
    }
    assert_eq!(
        folder.path("cache/models--lab--tiny/blobs").read_dir().unwrap().count(),
        1,
        "only the configuration is kept"
    );

    folder.run("embed example.faa -e model -o local.npy");
    for offline in ["0", "1"] {
        let (succeeded, message) = from_hub(&folder, &sound, "lab/tiny", offline);
        assert!(succeeded && folder.bytes("out.npy") == folder.bytes("local.npy"), "{message}");
    }
    assert_eq!(folder.read("cache/models--lab--tiny/refs/main"), "c0ffee");
    assert!(
        folder.bytes("cache/models--lab--tiny/snapshots/c0ffee/model.safetensors")
            == folder.bytes("model/model.safetensors")
    );
    assert_eq!(
        folder.read("out.protlens.json").replace("lab/tiny", "model"),
        folder.read("local.protlens.json")
    );
}
