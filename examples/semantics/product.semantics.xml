<?xml version="1.0" encoding="utf-8"?>
<!-- Makes V_ADD_F32 multiply. This file is ours, in the format that AMD's reader takes. -->
<Spec>
  <Document>
    <SchemaVersion>1.0.0</SchemaVersion>
  </Document>
  <ISASemanticsExtension>
    <Instructions>
      <Instruction>
        <InstructionName>V_ADD_F32</InstructionName>
        <InstructionSemantics>
          <op type=":pragma">
            <lit val="vector"><ty><t base="S" size="6"/></ty></lit>
            <op type="=">
              <op type=".cast">
                <type><t base="F" size="32"/></type>
                <op type=".instoperand"><id val="D"/><lit val="0"/><ty><t base="B" size="32"/></ty></op>
              </op>
              <op type="*">
                <ty><t base="F" size="32"/></ty>
                <op type=".cast">
                  <type><t base="F" size="32"/></type>
                  <op type=".instoperand"><id val="S"/><lit val="0"/><ty><t base="B" size="32"/></ty></op>
                </op>
                <op type=".cast">
                  <type><t base="F" size="32"/></type>
                  <op type=".instoperand"><id val="S"/><lit val="1"/><ty><t base="B" size="32"/></ty></op>
                </op>
              </op>
            </op>
          </op>
        </InstructionSemantics>
      </Instruction>
      <Instruction>
        <InstructionName>V_SUB_F32</InstructionName>
        <InstructionSemantics>
          <op type=""/>
        </InstructionSemantics>
      </Instruction>
    </Instructions>
  </ISASemanticsExtension>
</Spec>
