<Spec>
 <Document><Copyright>A grammar for tests. NOTICE</Copyright><Sensitivity>Public.</Sensitivity><License>MIT</License><ReleaseDate>2026-02-20</ReleaseDate><SchemaVersion>1.1.1</SchemaVersion></Document>
 <ISA>
  <Architecture><ArchitectureName>AMD TOY 1</ArchitectureName><ArchitectureId>10</ArchitectureId></Architecture>
  <Encodings>
   <Encoding Order="-1">
    <EncodingName>ENC_SOP1</EncodingName>
    <BitCount>32</BitCount>
    <EncodingIdentifierMask Radix="2">11111111100000001111111100000000</EncodingIdentifierMask>
    <EncodingIdentifiers><EncodingIdentifier Radix="2">10111110100000000000000000000000</EncodingIdentifier><EncodingIdentifier Radix="2">10111110100000000001111000000000</EncodingIdentifier></EncodingIdentifiers>
    <EncodingConditions><EncodingCondition><ConditionName>default</ConditionName><CondtionExpression><lit val="1" /></CondtionExpression></EncodingCondition></EncodingConditions>
    <Description>PROSE</Description>
    <MicrocodeFormat>
     <BitMap>
      <Field IsConditional="false"><FieldName>ENCODING</FieldName><Description>PROSE</Description><BitLayout RangeCount="1"><Range Order="0"><BitCount>9</BitCount><BitOffset>23</BitOffset></Range></BitLayout></Field>
      <Field IsConditional="false"><FieldName>OP</FieldName><Description>PROSE</Description><BitLayout RangeCount="1"><Range Order="0"><BitCount>8</BitCount><BitOffset>8</BitOffset></Range></BitLayout></Field>
      <Field IsConditional="false"><FieldName>SDST</FieldName><Description>PROSE</Description><BitLayout RangeCount="1"><Range Order="0"><BitCount>7</BitCount><BitOffset>16</BitOffset></Range></BitLayout></Field>
      <Field IsConditional="false"><FieldName>SSRC0</FieldName><Description>PROSE</Description><BitLayout RangeCount="1"><Range Order="0"><BitCount>8</BitCount><BitOffset>0</BitOffset></Range></BitLayout></Field>
     </BitMap>
    </MicrocodeFormat>
   </Encoding>
   <Encoding Order="1">
    <EncodingName>ENC_SOPP</EncodingName>
    <BitCount>32</BitCount>
    <EncodingIdentifierMask Radix="2">11111111111111110000000000000000</EncodingIdentifierMask>
    <EncodingIdentifiers><EncodingIdentifier Radix="2">10111111101100000000000000000000</EncodingIdentifier></EncodingIdentifiers>
    <EncodingConditions><EncodingCondition><ConditionName>default</ConditionName><CondtionExpression><lit val="1" /></CondtionExpression></EncodingCondition></EncodingConditions>
    <Description>PROSE</Description>
    <MicrocodeFormat>
     <BitMap>
      <Field IsConditional="false"><FieldName>ENCODING</FieldName><Description>PROSE</Description><BitLayout RangeCount="1"><Range Order="0"><BitCount>9</BitCount><BitOffset>23</BitOffset></Range></BitLayout></Field>
      <Field IsConditional="false"><FieldName>OP</FieldName><Description>PROSE</Description><BitLayout RangeCount="1"><Range Order="0"><BitCount>7</BitCount><BitOffset>16</BitOffset></Range></BitLayout></Field>
      <Field IsConditional="false"><FieldName>SIMM16</FieldName><Description>PROSE</Description><BitLayout RangeCount="1"><Range Order="0"><BitCount>16</BitCount><BitOffset>0</BitOffset></Range></BitLayout></Field>
     </BitMap>
    </MicrocodeFormat>
   </Encoding>
   <Encoding Order="23">
    <EncodingName>SOP1_INST_LITERAL</EncodingName>
    <BitCount>64</BitCount>
    <EncodingIdentifierMask Radix="2">0000000000000000000000000000000011111111100000001111111100000000</EncodingIdentifierMask>
    <EncodingIdentifiers>
     <EncodingIdentifier Radix="2">0000000000000000000000000000000010111110100000000000000000000000</EncodingIdentifier>
     <EncodingIdentifier Radix="2">0000000000000000000000000000000010111110100000000001111000000000</EncodingIdentifier>
    </EncodingIdentifiers>
    <EncodingConditions>
     <EncodingCondition>
      <ConditionName>has_lit_0</ConditionName>
      <CondtionExpression>
       <op type="=="><op type=".fieldderef"><op type=".fieldderef"><id val="INST" /><id val="SOP1" /></op><id val="SSRC0" /><ty><t base="I" size="32" /></ty></op><lit val="255" /><ty><t base="U" size="1" /></ty></op>
      </CondtionExpression>
     </EncodingCondition>
    </EncodingConditions>
    <Description>PROSE</Description>
    <MicrocodeFormat>
     <BitMap>
      <Field IsConditional="false"><FieldName>ENCODING</FieldName><Description>PROSE</Description><BitLayout RangeCount="1"><Range Order="0"><BitCount>9</BitCount><BitOffset>23</BitOffset></Range></BitLayout></Field>
      <Field IsConditional="false"><FieldName>LITERAL</FieldName><Description>PROSE</Description><BitLayout RangeCount="1"><Range Order="0"><BitCount>32</BitCount><BitOffset>32</BitOffset></Range></BitLayout></Field>
      <Field IsConditional="false"><FieldName>OP</FieldName><Description>PROSE</Description><BitLayout RangeCount="1"><Range Order="0"><BitCount>8</BitCount><BitOffset>8</BitOffset></Range></BitLayout></Field>
      <Field IsConditional="false"><FieldName>SDST</FieldName><Description>PROSE</Description><BitLayout RangeCount="1"><Range Order="0"><BitCount>7</BitCount><BitOffset>16</BitOffset></Range></BitLayout></Field>
      <Field IsConditional="false"><FieldName>SSRC0</FieldName><Description>PROSE</Description><BitLayout RangeCount="1"><Range Order="0"><BitCount>8</BitCount><BitOffset>0</BitOffset></Range></BitLayout></Field>
     </BitMap>
    </MicrocodeFormat>
   </Encoding>
  </Encodings>
  <Instructions>
   <Instruction>
    <InstructionName>S_MOV_B32</InstructionName>
    <Description>PROSE</Description>
    <InstructionEncodings>
     <InstructionEncoding>
      <EncodingName>ENC_SOP1</EncodingName>
      <EncodingCondition>default</EncodingCondition>
      <Opcode Radix="10">0</Opcode>
      <Operands>
       <Operand Input="false" Output="true" IsImplicit="false" IsBinaryMicrocodeRequired="true" Order="1">
        <FieldName>SDST</FieldName>
        <DataFormatName>FMT_NUM_B32</DataFormatName>
        <OperandType>OPR_SDST</OperandType>
        <OperandSize>32</OperandSize>
       </Operand>
       <Operand Input="true" Output="false" IsImplicit="false" IsBinaryMicrocodeRequired="true" Order="2">
        <FieldName>SSRC0</FieldName>
        <DataFormatName>FMT_NUM_B32</DataFormatName>
        <OperandType>OPR_SSRC</OperandType>
        <OperandSize>32</OperandSize>
       </Operand>
      </Operands>
     </InstructionEncoding>
     <InstructionEncoding>
      <EncodingName>SOP1_INST_LITERAL</EncodingName>
      <EncodingCondition>has_lit_0</EncodingCondition>
      <Opcode Radix="10">0</Opcode>
      <Operands>
       <Operand Input="false" Output="true" IsImplicit="false" IsBinaryMicrocodeRequired="true" Order="1">
        <FieldName>SDST</FieldName>
        <DataFormatName>FMT_NUM_B32</DataFormatName>
        <OperandType>OPR_SDST</OperandType>
        <OperandSize>32</OperandSize>
       </Operand>
       <Operand Input="true" Output="false" IsImplicit="false" IsBinaryMicrocodeRequired="true" Order="2">
        <FieldName>LITERAL</FieldName>
        <DataFormatName>FMT_NUM_B32</DataFormatName>
        <OperandType>OPR_SSRC</OperandType>
        <OperandSize>32</OperandSize>
       </Operand>
      </Operands>
     </InstructionEncoding>
    </InstructionEncodings>
    <FunctionalGroup><Name>SALU</Name><FunctionalSubgroups><Subgroup>NOT_ASSIGNED</Subgroup></FunctionalSubgroups></FunctionalGroup>
   </Instruction>
   <Instruction>
    <InstructionName>S_NOT_B32</InstructionName>
    <Description>PROSE</Description>
    <InstructionEncodings>
     <InstructionEncoding>
      <EncodingName>ENC_SOP1</EncodingName>
      <EncodingCondition>default</EncodingCondition>
      <Opcode Radix="10">30</Opcode>
      <Operands>
       <Operand Input="false" Output="true" IsImplicit="false" IsBinaryMicrocodeRequired="true" Order="1">
        <FieldName>SDST</FieldName>
        <DataFormatName>FMT_NUM_U32</DataFormatName>
        <OperandType>OPR_SDST</OperandType>
        <OperandSize>32</OperandSize>
       </Operand>
       <Operand Input="true" Output="false" IsImplicit="false" IsBinaryMicrocodeRequired="true" Order="2">
        <FieldName>SSRC0</FieldName>
        <DataFormatName>FMT_NUM_U32</DataFormatName>
        <OperandType>OPR_SSRC</OperandType>
        <OperandSize>32</OperandSize>
       </Operand>
       <Operand Input="false" Output="true" IsImplicit="true" IsBinaryMicrocodeRequired="true" Order="3"><DataFormatName>FMT_NUM_B1</DataFormatName><OperandType>OPR_SSRC_SPECIAL_SCC</OperandType><OperandSize>1</OperandSize></Operand>
      </Operands>
     </InstructionEncoding>
     <InstructionEncoding>
      <EncodingName>SOP1_INST_LITERAL</EncodingName>
      <EncodingCondition>has_lit_0</EncodingCondition>
      <Opcode Radix="10">30</Opcode>
      <Operands>
       <Operand Input="false" Output="true" IsImplicit="false" IsBinaryMicrocodeRequired="true" Order="1">
        <FieldName>SDST</FieldName>
        <DataFormatName>FMT_NUM_U32</DataFormatName>
        <OperandType>OPR_SDST</OperandType>
        <OperandSize>32</OperandSize>
       </Operand>
       <Operand Input="true" Output="false" IsImplicit="false" IsBinaryMicrocodeRequired="true" Order="2">
        <FieldName>LITERAL</FieldName>
        <DataFormatName>FMT_NUM_U32</DataFormatName>
        <OperandType>OPR_SSRC</OperandType>
        <OperandSize>32</OperandSize>
       </Operand>
       <Operand Input="false" Output="true" IsImplicit="true" IsBinaryMicrocodeRequired="true" Order="3"><DataFormatName>FMT_NUM_B1</DataFormatName><OperandType>OPR_SSRC_SPECIAL_SCC</OperandType><OperandSize>1</OperandSize></Operand>
      </Operands>
     </InstructionEncoding>
    </InstructionEncodings>
    <FunctionalGroup><Name>SALU</Name><FunctionalSubgroups><Subgroup>NOT_ASSIGNED</Subgroup></FunctionalSubgroups></FunctionalGroup>
   </Instruction>
   <Instruction>
    <InstructionFlags><IsProgramTerminator>TRUE</IsProgramTerminator></InstructionFlags>
    <InstructionName>S_ENDPGM</InstructionName>
    <Description>PROSE</Description>
    <InstructionEncodings><InstructionEncoding><EncodingName>ENC_SOPP</EncodingName><EncodingCondition>default</EncodingCondition><Opcode Radix="10">48</Opcode><Operands /></InstructionEncoding></InstructionEncodings>
    <FunctionalGroup><Name>MESSAGE</Name><FunctionalSubgroups><Subgroup>STATIC</Subgroup></FunctionalSubgroups></FunctionalGroup>
   </Instruction>
  </Instructions>
  <DataFormats>
   <DataFormat>
    <DataFormatName>FMT_NUM_B1</DataFormatName>
    <Description>PROSE</Description>
    <DataType>bits</DataType>
    <BitCount>1</BitCount>
    <ComponentCount>1</ComponentCount>
    <DataAttributes>
     <BitMap Order="0"><Field Signedness="Unsigned"><FieldName>Bits</FieldName><BitLayout RangeCount="1"><Range Order="1"><BitCount>1</BitCount><BitOffset>0</BitOffset></Range></BitLayout></Field></BitMap>
    </DataAttributes>
   </DataFormat>
   <DataFormat>
    <DataFormatName>FMT_NUM_B32</DataFormatName>
    <Description>PROSE</Description>
    <DataType>bits</DataType>
    <BitCount>32</BitCount>
    <ComponentCount>1</ComponentCount>
    <DataAttributes>
     <BitMap Order="0"><Field Signedness="Unsigned"><FieldName>Bits</FieldName><BitLayout RangeCount="1"><Range Order="1"><BitCount>32</BitCount><BitOffset>0</BitOffset></Range></BitLayout></Field></BitMap>
    </DataAttributes>
   </DataFormat>
   <DataFormat>
    <DataFormatName>FMT_NUM_U32</DataFormatName>
    <Description>PROSE</Description>
    <DataType>integer</DataType>
    <BitCount>32</BitCount>
    <ComponentCount>1</ComponentCount>
    <DataAttributes>
     <BitMap Order="0"><Field Signedness="Unsigned"><FieldName>Integer</FieldName><BitLayout RangeCount="1"><Range Order="1"><BitCount>32</BitCount><BitOffset>0</BitOffset></Range></BitLayout></Field></BitMap>
    </DataAttributes>
   </DataFormat>
  </DataFormats>
  <OperandTypes>
   <OperandType IsPartitioned="false">
    <OperandTypeName>OPR_SDST</OperandTypeName>
    <Description>PROSE</Description>
    <OperandPredefinedValues>
     <PredefinedValue><Name>s0</Name><Description>PROSE</Description><Value>0</Value></PredefinedValue>
     <PredefinedValue><Name>s1</Name><Description>PROSE</Description><Value>1</Value></PredefinedValue>
     <PredefinedValue><Name>s2</Name><Description>PROSE</Description><Value>2</Value></PredefinedValue>
     <PredefinedValue><Name>M0</Name><Description>PROSE</Description><Value>125</Value></PredefinedValue>
    </OperandPredefinedValues>
   </OperandType>
   <OperandType IsPartitioned="false">
    <OperandTypeName>OPR_SSRC</OperandTypeName>
    <Description>PROSE</Description>
    <OperandPredefinedValues>
     <PredefinedValue><Name>s0</Name><Description>PROSE</Description><Value>0</Value></PredefinedValue>
     <PredefinedValue><Name>s1</Name><Description>PROSE</Description><Value>1</Value></PredefinedValue>
     <PredefinedValue><Name>s2</Name><Description>PROSE</Description><Value>2</Value></PredefinedValue>
     <PredefinedValue><Name>M0</Name><Description>PROSE</Description><Value>125</Value></PredefinedValue>
     <PredefinedValue><Name>SRC_LITERAL</Name><Description>PROSE</Description><Value>255</Value></PredefinedValue>
    </OperandPredefinedValues>
   </OperandType>
   <OperandType IsPartitioned="false">
    <OperandTypeName>OPR_SSRC_SPECIAL_SCC</OperandTypeName>
    <Description>PROSE</Description>
    <OperandPredefinedValues><PredefinedValue><Name>SRC_SCC</Name><Description>PROSE</Description><Value>253</Value></PredefinedValue></OperandPredefinedValues>
   </OperandType>
  </OperandTypes>
 </ISA>
</Spec>
