import fc from 'fast-check';

import { numberedName, pathSegment } from '../../../nodes/shared/emailItem/filePath';

test.each([
	['請求書 3.pdf', '請求書 3.pdf'],
	['<a/b@example.com>', '_a_b@example.com_'],
	['a\tb:c*d?"e|f\\g', 'a_b_c_d__e_f_g'],
	['..', '._'],
	['.', '_'],
	['', '_'],
	['.git', '_.git'],
	['.gitignore', '.gitignore'],
	['NUL.txt', '_NUL.txt'],
	['a\u202efdp.exe', 'a_fdp.exe'],
])('%j becomes %j', (text, name) => {
	expect(pathSegment(text)).toBe(name);
});

test('long names keep their extension and stay apart', () => {
	const [a, b] = ['a', 'b'].map((end) => pathSegment(`${'😀'.repeat(200)}${end}.pdf`));
	expect(a).toMatch(/^(😀)+~\w+\.pdf$/u);
	expect(a).not.toBe(b);
});

test('any text gives one name that a file system takes, also when numbered', () => {
	const unit = fc.constantFrom('.', '/', '\\', ' ', '\0', '\n', 'a', '長', '😀', '\ud800');
	fc.assert(
		fc.property(fc.string({ unit, maxLength: 400, size: 'max' }), (text) => {
			const name = numberedName(pathSegment(text), 99_999);
			expect(name).toMatch(/^[^/\\\0\n\ud800]+$/u);
			expect(Buffer.byteLength(name)).toBeLessThanOrEqual(255);
		}),
		{ seed: 7 },
	);
});

test.each([
	['name.csv', 'name_1.csv'],
	['name', 'name_1'],
	['.env', '.env_1'],
])('%s is numbered as %s', (name, numbered) => {
	expect(numberedName(name, 1)).toBe(numbered);
});
