"""Everything that makes a model: examples, augmentation, distillation, fitting, evaluation."""
