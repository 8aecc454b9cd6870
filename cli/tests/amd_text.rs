//! `isakit asm` and `isakit disasm` on AMD GPU code.

mod folder;

use folder::Folder;
use pretty_assertions::assert_eq;

#[test]
fn a_hand_written_kernel_assembles_and_runs() {
    let folder = Folder::new();
    folder.write("saxpy.s", include_str!("../../examples/saxpy.s"));
    folder.write("x.bin", [1f32, 2.0, 3.0].map(f32::to_le_bytes).concat());
    folder.run("isakit asm saxpy.s -o saxpy.hsaco");
    folder.run(
        "isakit run saxpy.hsaco --kernel saxpy --grid 1 --block 64 --check \
         --arg in:x.bin --arg inout:x.bin:y.bin --arg f32:10 --arg u32:2",
    );
    assert_eq!(folder.bytes("y.bin"), [11f32, 22.0, 3.0].map(f32::to_le_bytes).concat());
    assert!(
        folder.run("isakit disasm saxpy.hsaco --kernel saxpy").contains("\nsaxpy:\n\ts_load_b128 s[4:7],")
    );
}

#[test]
fn bare_code_needs_a_target_and_a_fault_leaves_the_output() {
    let folder = Folder::new();
    folder.write("good.s", "s_mov_b32 s0, N\ns_endpgm\n");
    folder.write("bad.s", "s_endpgm\ns_edpgm\n");
    folder.run("isakit asm good.s --target gfx90a --raw -D N=0x100 -o code");
    folder.fails("isakit asm bad.s --target gfx90a --raw -o code", 1, "bad.s:2:1: ");
    assert_eq!(folder.bytes("code"), [0xff, 0, 0x80, 0xbe, 0, 1, 0, 0, 0, 0, 0x81, 0xbf]);
    assert_eq!(
        folder.run("isakit disasm code --raw --target cdna2 --plain"),
        "s_mov_b32 s0, 0x100\ns_endpgm\n"
    );
    folder.fails("isakit disasm code", 1, "needs --raw and --target");
    folder.fails("isakit disasm code --raw", 2, "--target");
    folder.fails("isakit disasm code --raw --target gfx803", 2, "not a supported target");
}

#[test]
fn a_target_picks_code_from_a_bundle() {
    let folder = Folder::new();
    folder.write("bundle", include_bytes!("../../hsaco/tests/data/compressed.hipfb"));
    for (target, picked) in [("rdna3", "gfx1100"), ("gfx90a", "gfx90a:xnack+")] {
        let json = folder.run(&format!("isakit disasm bundle --json --target {target}"));
        assert_eq!(serde_json::from_str::<serde_json::Value>(&json).unwrap()[0]["target"], picked);
    }
    folder.fails("isakit disasm bundle", 2, "pick one with --target");
    folder.fails("isakit disasm bundle --target gfx90a:xnack-", 1, "not for gfx90a:xnack-");
}
