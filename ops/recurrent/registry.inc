OP(op_dynamic_quantize_lstm)
OP(op_gru)
OP(op_lstm)
OP(op_rnn)
