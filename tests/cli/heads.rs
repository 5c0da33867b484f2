//! The neural heads, through `train`, `predict` and `eval`.

use crate::train::with_data;
use crate::{Folder, rows};

fn checkpoints(folder: &Folder) -> usize {
    let files = std::fs::read_dir(folder.path("cache")).into_iter().flatten().flatten();
    files.filter(|file| file.path().extension().is_some_and(|extension| extension == "checkpoint")).count()
}

#[test]
fn every_neural_head_is_saved_and_predicts() {
    let folder = with_data();
    folder.write("new.faa", ">a\nDEKRDEKRHHNQSTYDEKR\n>empty\n>short\nL\n");
    for head in ["mlp", "attention", "transformer", "dme", "cdme"] {
        let epochs = if head.ends_with("dme") { 30 } else { 300 };
        folder.run(&format!(
            "train data.faa --valid data.faa -e model@1,2 --head {head} --width 16 --epochs {epochs} -o m"
        ));
        let table = folder.run("eval m data.faa");
        assert!(rows(&table)[0]["accuracy"].parse::<f32>().unwrap() > 0.95, "{head}: {table}");
        let table = folder.run("predict m new.faa");
        assert_eq!(
            [rows(&table)[0]["prediction"], rows(&table)[1]["note"]],
            ["charged", "no sequence or no embedding"],
            "{head}"
        );
        assert!(folder.run("info m").contains(&format!("head\t{head}\nwidth\t16\n")));
    }
}

#[test]
fn residues_from_the_cache_a_temporary_store_and_files_give_one_head() {
    let folder = with_data();
    folder.run("embed data.faa -e model@1,2 --per-residue -o residues.h5");
    let confidences = [
        ("-e model@1,2", ""),
        ("-e model@1,2", ""),
        ("-e model@1,2 --no-cache", ""),
        ("-x residues.h5", "-x residues.h5"),
    ]
    .map(|(sources, again)| {
        folder
            .run(&format!("train data.faa --valid data.faa {sources} --head dme --width 8 --epochs 1 -o m"));
        Vec::from_iter(
            rows(&folder.run(&format!("predict m data.faa {again}")))
                .iter()
                .map(|row| row["confidence"].to_string()),
        )
    });
    assert!(confidences.iter().all(|own| *own == confidences[0]));
}

#[test]
fn settings_and_sources_that_do_not_suit_the_head_are_refused() {
    let folder = with_data();
    folder.run("embed data.faa -e model -o means.h5");
    folder.run("embed data.faa -e model --per-residue --max-length 50 -o cut.h5");
    for (options, cause) in [
        ("--width 8", "the logistic head takes no --width"),
        ("--head mlp --width 70000", "from 1 to 65536"),
        ("--head dme --fuse svd", "fuses the sources itself"),
        ("--head dme -x means.h5", "one vector for each protein"),
        ("--head dme -x cut.h5", "P0 has 60 rows in model@2 and 50 in cut.h5"),
    ] {
        folder.fails(&format!("train data.faa -e model {options} -o m"), &[cause]);
    }
}

#[test]
fn a_killed_run_resumes_to_the_same_model() {
    let (folder, arguments) = (
        with_data(),
        "train data.faa --valid data.faa -e model@1 --head mlp --width 128 --epochs 1500 -q -o m",
    );
    let mut child = folder.start_to_kill(arguments);
    while checkpoints(&folder) == 0 && child.try_wait().unwrap().is_none() {
        std::thread::yield_now();
    }
    child.kill().and_then(|()| child.wait()).unwrap();
    assert!(checkpoints(&folder) == 1 && !folder.path("m").exists());

    assert!(folder.exits(0, &arguments.replace("-q ", "")).1.contains("resuming after"));
    assert_eq!(checkpoints(&folder), 0, "the checkpoint was used, and then removed");
    folder.run(&format!("{arguments}2 --no-cache"));
    assert!(folder.bytes("m") == folder.bytes("m2"));
}
