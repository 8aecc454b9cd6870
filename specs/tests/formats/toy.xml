<Spec>
  <Document><Copyright>An invented architecture, for tests.</Copyright><ReleaseDate>2026-01-01</ReleaseDate><SchemaVersion>1.1.1</SchemaVersion></Document>
  <ISA>
    <Architecture><ArchitectureName>Toy</ArchitectureName></Architecture>
    <Encodings>
      <Encoding Order="0">
        <EncodingName>ENC_SOP1</EncodingName>
        <BitCount>32</BitCount>
        <EncodingIdentifierMask Radix="2">11111111000000000000000000000000</EncodingIdentifierMask>
        <EncodingIdentifiers><EncodingIdentifier Radix="2">10100001000000000000000000000000</EncodingIdentifier></EncodingIdentifiers>
        <EncodingConditions><EncodingCondition><ConditionName>default</ConditionName><CondtionExpression><lit val="1"/></CondtionExpression></EncodingCondition></EncodingConditions>
        <MicrocodeFormat><BitMap>
          <Field><FieldName>SSRC0</FieldName><BitLayout RangeCount="1"><Range Order="0"><BitCount>7</BitCount><BitOffset>0</BitOffset></Range></BitLayout></Field>
          <Field><FieldName>SDST</FieldName><BitLayout RangeCount="1"><Range Order="0"><BitCount>7</BitCount><BitOffset>8</BitOffset></Range></BitLayout></Field>
          <Field><FieldName>WAIT</FieldName><BitLayout RangeCount="1"><Range Order="0"><BitCount>4</BitCount><BitOffset>16</BitOffset></Range></BitLayout></Field>
          <Field><FieldName>GLC</FieldName><BitLayout RangeCount="1"><Range Order="0"><BitCount>1</BitCount><BitOffset>20</BitOffset></Range></BitLayout></Field>
          <Field><FieldName>OP</FieldName><BitLayout RangeCount="1"><Range Order="0"><BitCount>4</BitCount><BitOffset>24</BitOffset></Range></BitLayout></Field>
          <Field><FieldName>ENCODING</FieldName><BitLayout RangeCount="1"><Range Order="0"><BitCount>4</BitCount><BitOffset>28</BitOffset></Range></BitLayout></Field>
        </BitMap></MicrocodeFormat>
      </Encoding>
    </Encodings>
    <Instructions>
      <Instruction>
        <InstructionName>S_COPY</InstructionName>
        <InstructionEncodings><InstructionEncoding><EncodingName>ENC_SOP1</EncodingName><EncodingCondition>default</EncodingCondition><Opcode Radix="10">1</Opcode><Operands>
          <Operand Input="false" Output="true" IsImplicit="false" Order="1"><FieldName>SDST</FieldName><DataFormatName>FMT_NUM_B32</DataFormatName><OperandType>OPR_SDST</OperandType><OperandSize>32</OperandSize></Operand>
          <Operand Input="true" Output="false" IsImplicit="false" Order="2"><FieldName>SSRC0</FieldName><DataFormatName>FMT_NUM_B32</DataFormatName><OperandType>OPR_SDST</OperandType><OperandSize>32</OperandSize></Operand>
        </Operands></InstructionEncoding></InstructionEncodings>
      </Instruction>
    </Instructions>
    <DataFormats>
      <DataFormat><DataFormatName>FMT_NUM_B32</DataFormatName><DataType>bits</DataType><BitCount>32</BitCount><ComponentCount>1</ComponentCount></DataFormat>
    </DataFormats>
    <OperandTypes>
      <OperandType>
        <OperandTypeName>OPR_SDST</OperandTypeName>
        <OperandPredefinedValues>
          <PredefinedValue><Name>s0</Name><Value>0</Value></PredefinedValue>
          <PredefinedValue><Name>s1</Name><Value>1</Value></PredefinedValue>
        </OperandPredefinedValues>
      </OperandType>
    </OperandTypes>
  </ISA>
</Spec>
