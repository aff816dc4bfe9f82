import { toMailError } from '../errors/MailError';
import type { SpecialFolderWriter } from '../transport/imap/specialFolderWriter';

/** Puts copies in the Sent folder. The mail has gone by then, so a failure is only a warning. */
export class SentCopies {
	private folder?: Promise<SpecialFolderWriter>;

	constructor(private readonly open: () => Promise<SpecialFolderWriter>) {}

	/** Returns the warnings. A refused sign-in is not repeated for each mail. */
	async save(chunks: Buffer[]): Promise<string[]> {
		try {
			await (await (this.folder ??= this.open())).append(Buffer.concat(chunks));
			return [];
		} catch (error) {
			return [`The email was sent, but its copy was not saved: ${toMailError(error).message}`];
		}
	}

	async close(): Promise<void> {
		await this.folder?.then(async (folder) => await folder.close()).catch(() => {});
	}
}
