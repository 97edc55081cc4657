OP(op_gru)
OP(op_lstm)
OP(op_rnn)
