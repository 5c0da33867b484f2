//! The model files of every released format, in `fixtures/models`.

use crate::Folder;
use crate::common::fixture;

/// Instruction sets round differently.
fn agree(found: &str, expected: &str) -> bool {
    let numbers = found.parse::<f64>().ok().zip(expected.parse::<f64>().ok());
    numbers.map_or(found == expected, |(found, expected)| (found - expected).abs() < 3e-3)
}

#[test]
fn each_opens_and_gives_what_it_gave() {
    let paths = |folder| std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let models =
        paths(fixture("models")).flat_map(paths).filter(|path| path.extension().unwrap() == "safetensors");
    let (models, scratch) = (Vec::from_iter(models), Folder::new());
    assert!(models.len() >= 14);
    for model in models {
        let text = std::fs::read_to_string(model.with_extension("expected")).unwrap();
        let (arguments, expected) = text.split_once('\n').unwrap();
        let output = scratch.command(arguments).current_dir(model.parent().unwrap()).assert().success();
        let found = String::from_utf8_lossy(&output.get_output().stdout);
        let [cells, wanted] = [&*found, expected].map(|table| Vec::from_iter(table.split(['\t', '\n'])));
        assert!(
            cells.len() == wanted.len() && cells.iter().zip(wanted).all(|(a, b)| agree(a, b)),
            "{model:?}:\n{found}"
        );
        scratch.command("info").arg(&model).assert().success();
    }
}

#[test]
fn a_newer_format_is_refused_by_name_whatever_else_it_holds() {
    let (folder, header) = (Folder::new(), br#"{"__metadata__":{"protlens":"{\"format\":2,\"parts\":[]}"}}"#);
    folder.write("new", [&(header.len() as u64).to_le_bytes()[..], header].concat());
    for arguments in [
        "info new",
        "predict new example.faa",
        "fuse apply new a.h5",
        "signal predict example.faa --model new",
    ] {
        folder.fails(arguments, &["new: model format 2 is newer", "upgrade"]);
    }
}
