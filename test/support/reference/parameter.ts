/** What the reference and the code must agree on, in the reference's spelling. */
export interface Parameter {
	/** An operation ("Get Many", "Folder: Create"), a resource, a node, or a credential ("IMAP"). */
	form: string;
	/** With its collection, as in `options.trace`. */
	name: string;
	label: string;
	default: string;
	choices: string[];
	/** The fields of one row, where the value is a list of rows. */
	rowFields: string[];
}
