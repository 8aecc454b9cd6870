//! The SPIR-V tables, against figures from the SPIR-V specification.

#![cfg(feature = "spirv")]

use isakit_isa::spirv::{
    self, Capability, CooperativeMatrixReduce, Decoration, Dim, MemoryAccess, Op, SpirvVersion, StorageClass,
    debuginfo, kinds, opencl_debuginfo_100, opencl_std_100,
};
use pretty_assertions::assert_eq;

#[test]
fn names_and_numbers_lead_to_each_other() {
    assert_eq!(
        (Op::IAdd.0, StorageClass::StorageBuffer.0, Dim::Dim2D.0, opencl_std_100::Op::printf.0),
        (128, 12, 1, 184)
    );
    assert_eq!((Op(128).name(), Op::from_name("OpIAdd")), (Some("OpIAdd"), Some(Op(128))));
    assert_eq!((Dim(1).name(), Dim::from_name("2D")), (Some("2D"), Some(Dim(1))));
    assert_eq!([Op(9).name(), Op(u32::MAX).name(), Dim(99).name()], [None; 3]);
    assert_eq!(format!("{:?} {:?}", Op(128), Dim(99)), "OpIAdd Dim(99)");
}

#[test]
fn every_row_is_found_by_its_number_and_by_each_name() {
    for set in spirv::EXTENDED_SETS.iter().copied().chain([&spirv::SET]) {
        for row in set.instructions() {
            let found = row
                .aliases()
                .iter()
                .chain([&row.name()])
                .map(|name| set.instruction_named(name))
                .collect::<Vec<_>>();
            assert!(
                found
                    .into_iter()
                    .chain([set.instruction(row.opcode())])
                    .all(|each| std::ptr::eq(each.unwrap(), row))
            );
        }
        for (kind, row) in
            set.operand_kinds().iter().flat_map(|kind| kind.enumerants().iter().map(move |row| (kind, row)))
        {
            assert_eq!(kind.enumerant(row.value()).unwrap().name(), row.name());
            assert!(
                row.aliases().iter().chain([&row.name()]).all(|name| kind.parse(name) == Some(row.value()))
            );
        }
    }
}

#[test]
fn masks_combine() {
    let mask = MemoryAccess::Aligned | MemoryAccess::MakePointerAvailableKHR;
    assert_eq!((mask.0, MemoryAccess::from_name("MakePointerAvailable|Aligned")), (0xa, Some(mask)));
    assert!(
        mask.contains(MemoryAccess::Aligned)
            && !(mask & !MemoryAccess::Aligned).contains(MemoryAccess::Aligned)
    );
    assert_eq!(format!("{:?}", MemoryAccess(0x8000_0001)), "Volatile|0x80000000");
    assert_eq!(
        format!("{:?} {:?}", MemoryAccess(0), CooperativeMatrixReduce(0)),
        "None CooperativeMatrixReduce(0)"
    );
}

#[test]
fn a_capability_list_means_any_one_of_them() {
    let primitive_id = kinds::BuiltIn.enumerant_named("PrimitiveId").unwrap().availability();
    assert!(primitive_id.is_enabled_by(&[Capability::Geometry]));
    assert!(primitive_id.is_enabled_by(&[Capability::Tessellation]));
    assert!(!primitive_id.is_enabled_by(&[Capability::Shader, Capability::Kernel]));
    // Geometry implies Shader, which implies Matrix.
    assert!(Op::TypeMatrix.info().unwrap().availability().is_enabled_by(&[Capability::Geometry]));
    assert!(Op::IAdd.info().unwrap().availability().is_enabled_by(&[]));
}

#[test]
fn versions_and_extensions_are_kept() {
    let block = Decoration::BufferBlock.info().unwrap().availability();
    assert_eq!([3, 4].map(|minor| block.is_in(SpirvVersion::new(1, minor))), [true, false]);
    let ballot = Op::SubgroupBallotKHR.info().unwrap().availability();
    assert_eq!((ballot.since(), ballot.extensions()), (None, &["SPV_KHR_shader_ballot"][..]));
}

#[test]
fn sets_keep_kinds_of_the_same_name_apart() {
    assert_eq!(opencl_debuginfo_100::DebugOperation::from_name("Fragment").map(|found| found.0), Some(9));
    assert_eq!(debuginfo::DebugOperation::from_name("Fragment"), None);
}

#[test]
fn some_import_strings_match_by_prefix() {
    let name = |import| spirv::extended_set(import).map(|set| set.name());
    assert_eq!(name("NonSemantic.ClspvReflection.5"), Some("nonsemantic_clspvreflection"));
    assert_eq!(name("NonSemantic.Shader.DebugInfo.100"), Some("nonsemantic_shader_debuginfo"));
    assert_eq!([name("OpenCL.std"), name("OpenCL.std.100")], [Some("opencl_std_100"), None]);
}
