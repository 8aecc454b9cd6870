//! Semantics that a user brings: run by `isakit run --semantics`, and taken in by `isakit gen`.

mod folder;

use folder::Folder;
use pretty_assertions::assert_eq;

const RUN: &str = "isakit run add.hsaco --kernel vector_add --grid 1 --block 64 \
    --arg in:a --arg in:b --arg out:sums:12 --arg u32:3";
const PRODUCT: &str = include_str!("../../examples/semantics/product.semantics.xml");

/// A folder with a kernel that adds the floats in `a` and `b`.
fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("add.hsaco", include_bytes!("../../emu/tests/kernels/gfx1100.hsaco"));
    folder.write("a", [1f32, 2.0, 3.0].map(f32::to_le_bytes).concat());
    folder.write("b", [10f32, 20.0, 40.0].map(f32::to_le_bytes).concat());
    folder
}

fn sums_with(name: &str, text: &str) -> Vec<f32> {
    let folder = folder();
    folder.write(name, text);
    folder.run(&format!("{RUN} --semantics {name}"));
    folder.bytes("sums").as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect()
}

#[test]
fn a_file_in_either_language_replaces_an_instruction() {
    assert_eq!(
        sums_with("mine.sem", include_str!("../../examples/semantics/distance.sem")),
        [9.0, 18.0, 37.0]
    );
    assert_eq!(sums_with("mine.semantics.xml", PRODUCT), [10.0, 40.0, 120.0]);
}

#[test]
fn a_fault_in_the_file_is_located_and_an_unknown_operation_stops_the_kernel() {
    let folder = folder();
    folder.write("bad.sem", "[vector]\nv_add_f32: vdst = src0.f32 + src1.u32\n");
    folder.fails(&format!("{RUN} --semantics bad.sem"), 1, "bad.sem:2:19");
    folder.write("odd.xml", PRODUCT.replace(r#"type="*""#, r#"type=".blend""#));
    folder.fails(
        &format!("{RUN} --semantics odd.xml"),
        1,
        "v_add_f32 is not executable: its semantics use the unknown operation `.blend`",
    );
    folder.fails(&format!("{RUN} --semantics absent.sem"), 1, "absent.sem");
    assert!(!folder.path("sums").exists());
}

#[test]
fn gen_takes_a_semantics_file_beside_its_isa_file() {
    let folder = Folder::new();
    folder.write("amdgpu_isa_rdna3.semantics.xml", PRODUCT);
    folder.fails(
        "isakit gen amdgpu_isa_rdna3.semantics.xml --backend json --out out",
        1,
        "need their ISA file",
    );
    folder.write("amdgpu_isa_rdna3.xml.gz", include_bytes!("../../specs/amd/amdgpu_isa_rdna3.xml.gz"));
    folder.run("isakit gen amdgpu_isa_rdna3.xml.gz --backend json --out out");
    let shown = folder.run("isakit show out/rdna3.json v_add_f32");
    assert!(shown.contains(" * ") && !shown.contains("src0.f32 + src1.f32"), "{shown}");
}
