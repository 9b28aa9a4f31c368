"""The three methods. Each file has one `Method`, and the public class that chooses it."""
