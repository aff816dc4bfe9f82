export const OWNER = { email: 'owner@example.test', password: 'Mailroom-demo-1' };

/** The API that n8n's editor uses, signed in as the instance's owner. */
export class RestClient {
	private cookie = '';

	constructor(private readonly url: string) {}

	createOwner() {
		return this.post('owner/setup', { ...OWNER, firstName: 'Demo', lastName: 'Owner' });
	}

	signIn() {
		return this.post('login', { emailOrLdapLoginId: OWNER.email, password: OWNER.password });
	}

	get(path: string) {
		return this.call('GET', path);
	}

	post(path: string, body: object = {}) {
		return this.call('POST', path, body);
	}

	/** Calls `/rest/<path>` and gives the reply's `data`. Throws on an HTTP error. */
	async call(method: string, path: string, body?: object): Promise<any> {
		const response = await this.fetch(`/rest/${path}`, { method, body: JSON.stringify(body) });
		const text = await response.text();
		if (!response.ok) throw new Error(`${method} ${path} gave ${response.status}: ${text}`);
		return JSON.parse(text).data;
	}

	/** Any address of the instance, with the owner's cookie. */
	async fetch(path: string, init: RequestInit = {}) {
		const response = await fetch(new URL(path, this.url), {
			...init,
			// A kept connection can be closed by a busy or restarted n8n just as it is reused.
			headers: { 'content-type': 'application/json', connection: 'close', cookie: this.cookie },
		});
		const session = response.headers.getSetCookie().find((text) => /^n8n-auth=[^;]/.test(text));
		if (session) [this.cookie] = session.split(';');
		return response;
	}
}
