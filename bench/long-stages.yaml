# On top of cip.yaml: stages that suit the pipelined variants.
leios-stage-length-slots: 20
