export interface Command {
	line: string;
	/** Set where a positive reply has a body: the most bytes that it may hold. */
	maxBodyBytes?: number;
	/** Kept out of the trace, and out of the reply should the server repeat them. */
	secrets?: string[];
	/** A SASL prompt may answer it. */
	prompts?: boolean;
	/** After a positive reply, nothing more is read as plain text. */
	startsTls?: boolean;
}

export interface Reply {
	status: 'ok' | 'refused' | 'prompt';
	/** The whole status line. */
	line: string;
	/** Without dot-stuffing and end marker. Empty where the reply has none. */
	body: Buffer;
}
